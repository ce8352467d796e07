import { readFileSync } from "node:fs";
import { elementCount } from "@longspan/ir";
import { getFixturePath } from "@longspan/testing";
import { ort } from "@longspan/testing/oracle";

export const FAMILIES = ["llama", "qwen2", "qwen3", "phi3", "mistral", "gemma3"];

export interface Case {
  prompt: number[];
  tokens: number[];
  logits: number[];
}

/** The oracle's outputs for a fixture directory. */
export function readCases(fixture: string): Case[] {
  return JSON.parse(readFileSync(getFixturePath(`${fixture}/expected.json`), "utf8"));
}

/** ONNX Runtime's logits after each of the ids, from one pass with an empty cache. */
export async function computeOracleLogits(
  session: ort.InferenceSession,
  ids: number[],
  extraFeeds: Record<string, ort.Tensor> = {},
): Promise<Float32Array[]> {
  const createInt64Tensor = (values: number[]) =>
    new ort.Tensor("int64", BigInt64Array.from(values, BigInt), [1, ids.length]);
  const feeds: Record<string, ort.Tensor> = {
    input_ids: createInt64Tensor(ids),
    attention_mask: createInt64Tensor(ids.map(() => 1)),
  };
  if (session.inputNames.includes("position_ids")) feeds.position_ids = createInt64Tensor([...ids.keys()]);
  if (session.inputNames.includes("num_logits_to_keep"))
    feeds.num_logits_to_keep = new ort.Tensor("int64", [0n], []);
  for (const input of session.inputMetadata) {
    if (!input.isTensor || !input.name.startsWith("past")) continue;
    // A KV cache has no positions, and a recurrent state is zeros.
    const shape = input.shape.map((dim, axis) => (typeof dim === "number" ? dim : axis === 0 ? 1 : 0));
    feeds[input.name] = new ort.Tensor("float32", new Float32Array(elementCount(shape)), shape);
  }
  const { data, dims } = (await session.run({ ...feeds, ...extraFeeds }, ["logits"])).logits;
  return ids.map((_, row) => (data as Float32Array).subarray(row * dims[2], (row + 1) * dims[2]));
}

export function argmax(values: Float32Array): number {
  return values.reduce((best, value, index) => (value > values[best] ? index : best), 0);
}
