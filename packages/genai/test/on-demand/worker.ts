import { generateIds, type Job } from "./generate.js";

self.onmessage = async ({ data }: MessageEvent<Job>) => postMessage(await generateIds(...data).catch(String));
