// Runs in Chromium, in the page or in its worker, from the built packages.
import { loadModel } from "@longspan/genai";

export type Job = [source: string, prompt: number[], count: number];

export async function generateIds(...[source, prompt, count]: Job): Promise<number[]> {
  const model = await loadModel(source);
  const { tokenIds } = await model.generate(prompt, { maxNewTokens: count, temperature: 0, ignoreEos: true });
  model.dispose();
  return tokenIds;
}
