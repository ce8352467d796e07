// Edited configs and weights against transformers. scripts/fixtures/config_variants.py records the expected values.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createEngine, type Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { expectClose, getFixturePath } from "@longspan/testing";
import { copyFixture, patchJson } from "@longspan/testing/files";
import { afterAll, beforeAll, expect, test } from "vitest";
import { readArchitecture } from "../src/checkpoint/architecture.js";
import { loadFamily } from "../src/families/index.js";
import { parseJson } from "../src/files/json.js";
import { loadGraph } from "../src/node/index.js";
import { readCases } from "./cases.js";

const fixture = JSON.parse(readFileSync(getFixturePath("checkpoints/variants.json"), "utf8"));

let gpu: Gpu;
beforeAll(async () => {
  gpu = await openGpu();
});
afterAll(() => gpu.dispose());

async function expectLastLogits(directory: string, expected: number[], prompt = fixture.prompt) {
  const { model, options } = await loadGraph(directory);
  const engine = await createEngine(gpu, model, options);
  const logits = await engine.logits(engine.createCache("short"), prompt).finally(() => engine.dispose());
  expectClose(logits.slice(-expected.length), expected, 5e-4);
  return model;
}

/** The tied Llama checkpoint, with a copy of its bfloat16 embedding stored as `lm_head.weight`. */
function copyWithStoredHead(editHead: (head: Uint16Array) => void): string {
  const directory = copyFixture("checkpoints/llama");
  const path = join(directory, "model.safetensors");
  const file = readFileSync(path);
  const data = file.subarray(8 + Number(file.readBigUInt64LE()));
  const header = JSON.parse(file.toString("utf8", 8, file.length - data.length));
  const embedding = header["model.embed_tokens.weight"];
  const head = new Uint8Array(data.subarray(...embedding.data_offsets));
  editHead(new Uint16Array(head.buffer));
  header["lm_head.weight"] = { ...embedding, data_offsets: [data.length, data.length + head.length] };
  const text = Buffer.from(JSON.stringify(header));
  writeFileSync(
    path,
    Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer), text, data, head]),
  );
  return directory;
}

test.each(fixture.variants)("$name gives transformers' logits", async ({ checkpoint, config, logits }) => {
  const directory = copyFixture(`checkpoints/${checkpoint}`);
  writeFileSync(join(directory, "config.json"), config);
  await expectLastLogits(directory, logits);
});

test.each(fixture.defaults)(
  "a $modelType config with no other key has transformers' defaults",
  async (expected) => {
    const json = { model_type: expected.modelType };
    const source = { file: "config.json", json };
    expect(readArchitecture(source, await loadFamily(source))).toMatchObject(expected);
  },
);

test("a stored head that differs from the tied embedding in its last row is used", async () => {
  const directory = copyWithStoredHead((head) => {
    for (let index = head.length - 64; index < head.length; index++) head[index] ^= 0x8000;
  });
  await expectLastLogits(directory, fixture.storedHeadLogits);
});

test("a stored head that equals the tied embedding is not loaded twice", async () => {
  const [{ prompt, logits }] = readCases("checkpoints/llama");
  const { graph } = await expectLastLogits(
    copyWithStoredHead(() => {}),
    logits,
    prompt,
  );
  expect([...graph.initializers].filter(({ shape }) => shape[0] === 320)).toHaveLength(1);
});

test.each([
  [{ is_causal: false }, "unsupported-model", '"is_causal"'],
  [{ per_layer_config: { 0: { sliding_window: 4 } } }, "unsupported-model", '"per_layer_config"'],
  [{ attention_chunk_size: 4 }, "unsupported-model", '"attention_chunk_size"'],
  [{ transformers_weights: "other.safetensors" }, "unsupported-model", '"transformers_weights"'],
  [{ partial_rotary_factor: 0.5 }, "unsupported-model", '"partial_rotary_factor"'],
])("%j is an error", async (changes, code, key) => {
  const directory = copyFixture("checkpoints/llama");
  patchJson(join(directory, "config.json"), changes);
  await expect(loadGraph(directory)).rejects.toMatchObject({ code, message: expect.stringContaining(key) });
});

test("Python's spellings of non-finite numbers parse, and are errors in keys that must be finite", async () => {
  expect(parseJson('{"a": [-Infinity, "\\" NaN", Infinity]}', "file").json).toEqual({
    a: [-Infinity, '" NaN', Infinity],
  });
  for (const key of ["rms_norm_eps", "rope_theta"]) {
    for (const value of ["Infinity", "NaN"]) {
      const source = parseJson(`{"model_type": "llama", "${key}": ${value}}`, "config.json");
      const family = await loadFamily(source);
      expect(() => readArchitecture(source, family)).toThrow(key);
    }
  }
});
