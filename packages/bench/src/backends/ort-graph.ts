import { encodeModel, toFloat32 } from "@longspan/ir";
import ort from "onnxruntime-node";
import { createRepeatedRun } from "../harness/repeat.js";
import type { Output, Runner } from "../harness/suite.js";
import type { Workload } from "../workloads/workload.js";
import { fromOrt, OrtDevice, toOrt, WEBGPU_OPTIONS } from "./ort-device.js";

/** Inputs and outputs stay on the GPU, and caches are updated in place. Nothing is read back in a timed run. */
export async function openOrtGraph(workload: Workload): Promise<Runner> {
  const { model, hostFeeds, inPlace, result, copyCount } = workload;
  const device = await OrtDevice.open();
  const session = await ort.InferenceSession.create(await encodeModel(model), WEBGPU_OPTIONS);
  const feeds: Record<string, ort.Tensor> = {};
  for (const [name, tensor] of Object.entries(workload.feeds)) {
    feeds[name] = hostFeeds.includes(name) ? toOrt(tensor) : await device.upload(tensor);
  }
  const fetches: Record<string, ort.Tensor | null> = Object.fromEntries(
    session.outputNames.map((name) => [name, feeds[inPlace[name]] ?? null]),
  );
  const timed = createRepeatedRun(async (count) => {
    for (let i = 0; i < count; i++) await session.run(feeds, fetches);
    await device.idle();
  }, copyCount);
  return {
    async run(round) {
      if (round === 0) {
        // The first run shows the outputs' shapes. It belongs to a round, so that the case's timeout applies to a hang.
        const outputs = await session.run(feeds, fetches);
        for (const name of session.outputNames) fetches[name] ??= await device.upload(fromOrt(outputs[name]));
      }
      return timed(round);
    },
    output: async () =>
      toFloat32(fromOrt((await session.run(feeds, { ...fetches, [result]: null }))[result])),
  };
}

/** The oracle: ONNX Runtime's CPU provider. */
export async function runOnCpu({ model, feeds, result }: Workload): Promise<Output> {
  const session = await ort.InferenceSession.create(await encodeModel(model), { logSeverityLevel: 3 });
  const tensors = Object.entries(feeds).map(([name, tensor]) => [name, toOrt(tensor)]);
  return toFloat32(fromOrt((await session.run(Object.fromEntries(tensors), [result]))[result]));
}
