import { readdirSync, readFileSync } from "node:fs";
import type { Model } from "@longspan/ir";
import { loadModelFile } from "@longspan/ir/node";
import { getFixturePath } from "@longspan/testing";
import { createOrtTensor, type Feeds, openOracle, readOrtTensor } from "./oracle.js";

/** Tiny random transformers models, as the exporters wrote them. */
export const EXPORTS = readdirSync(getFixturePath("exports"));

export async function loadExport(name: string) {
  const json = (file: string) => JSON.parse(readFileSync(getFixturePath(`exports/${name}/${file}`), "utf8"));
  const model = await loadModelFile(getFixturePath(`exports/${name}/model.onnx`));
  return { model, config: json("config.json"), expected: json("expected.json") };
}

export function createEmptyCaches(model: Model, batch = 1): Feeds {
  const caches = model.graph.inputs.filter(({ name }) => name.startsWith("past"));
  return Object.fromEntries(
    caches.map(({ name, dtype, shape }) => [
      name,
      createOrtTensor(dtype, [batch, shape[1], 0, shape[3]], []),
    ]),
  );
}

/** The logits of all `ids` from ONNX Runtime, fed in chunks of the given sizes through the cache. */
export async function computeChunkedLogits(model: Model, ids: number[], chunks: number[]): Promise<number[]> {
  const run = await openOracle(model);
  const caches = createEmptyCaches(model);
  const logits: number[] = [];
  let past = 0;
  for (const size of chunks) {
    const outputs = await run({
      ...caches,
      input_ids: createOrtTensor("int64", [1, size], ids.slice(past, past + size)),
      position_ids: createOrtTensor(
        "int64",
        [1, size],
        Array.from({ length: size }, (_, i) => past + i),
      ),
      attention_mask: createOrtTensor("int64", [1, past + size], new Array(past + size).fill(1)),
    });
    for (const name of Object.keys(caches))
      caches[name] = outputs[name.replace("past_key_values", "present")];
    logits.push(...readOrtTensor(outputs.logits));
    past += size;
  }
  return logits;
}
