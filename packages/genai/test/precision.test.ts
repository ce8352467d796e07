import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Gpu, profileKernels } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { expectClose, getFixturePath } from "@longspan/testing";
import { copyFixture, patchJson } from "@longspan/testing/files";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { loadModel } from "../src/node/index.js";
import { readCases } from "./cases.js";

const MATRIX_TUNING = JSON.parse(readFileSync(getFixturePath("tuning/subgroup-matrix.json"), "utf8"));
const [{ prompt, logits }] = readCases("checkpoints/llama").sort((a, b) => b.prompt.length - a.prompt.length);

let gpu: Gpu;
beforeAll(async () => {
  gpu = await openGpu();
});
afterAll(() => gpu.dispose());

async function loadTestModel(directory, options = {}) {
  const model = await loadModel(directory, { gpu, ...options });
  onTestFinished(() => model.dispose());
  return model;
}

/** Llama with its residual stream, keys, values and MLP activations multiplied by 2^exponent, and the same logits. */
function copyRescaled(exponent: number): string {
  const directory = copyFixture("checkpoints/llama");
  const path = join(directory, "model.safetensors");
  const file = new Uint8Array(readFileSync(path));
  const dataStart = 8 + Number(new BigUint64Array(file.buffer, 0, 1)[0]);
  const header = JSON.parse(new TextDecoder().decode(file.subarray(8, dataStart)));
  const signs = { embed_tokens: 1, k_proj: 1, v_proj: 1, up_proj: 1, q_proj: -1, "model.norm": -1 };
  for (const [name, { data_offsets: offsets }] of Object.entries(header)) {
    const sign = Object.entries(signs).find(([substring]) => name.includes(substring))?.[1];
    if (!sign) continue;
    const bfloat16 = new Uint16Array(file.buffer, dataStart + offsets[0], (offsets[1] - offsets[0]) / 2);
    bfloat16.set(bfloat16.map((bits) => (bits & 0x7f80 ? bits + sign * exponent * 128 : bits)));
  }
  writeFileSync(path, file);
  patchJson(join(directory, "config.json"), { rms_norm_eps: 1e-6 * 4 ** exponent });
  return directory;
}

const PATHS = [
  { path: "default", tuning: undefined },
  { path: "subgroup-matrix", tuning: MATRIX_TUNING },
];

test.for(PATHS.flatMap((path) => [20, -20].map((exponent) => ({ ...path, exponent }))))(
  "activations of 2^$exponent give transformers' logits on the $path path",
  async ({ tuning, exponent }, { skip }) => {
    skip(Boolean(tuning) && !gpu.device.features.has("chromium-experimental-subgroup-matrix"));
    const { engine } = await loadTestModel(copyRescaled(exponent), { tuning });
    const cache = engine.createCache("short");
    const kernelTimes = await profileKernels(gpu, () => engine.append(cache, prompt.slice(0, -9)));
    const prefilled = await engine.logits(cache, prompt.slice(-9));
    cache.rewind(prompt.length - 1);
    const decoded = await engine.logits(cache, prompt.slice(-1));

    for (const actual of [prefilled, decoded]) expectClose(actual, logits.slice(-actual.length), 2e-2);
    if (tuning) {
      const names = kernelTimes.map(({ name }) => name);
      expect(names).toEqual(expect.arrayContaining(["linear-matrix", "attention-matrix"]));
    }
  },
);

test.each(["llama", "qwen3", "gemma3"])(
  "the default KV cache of %s has half the bytes of f32",
  async (family) => {
    const measureCacheBytes = async (options) => {
      const { engine } = await loadTestModel(getFixturePath(`checkpoints/${family}`), options);
      await engine.append(engine.createCache("short"), [1]);
      const bytesBefore = gpu.liveBytes;
      await engine.append(engine.createCache("short"), [1]);
      return gpu.liveBytes - bytesBefore;
    };
    const defaultBytes = await measureCacheBytes({});
    expect(defaultBytes).toBeGreaterThan(0);
    expect(await measureCacheBytes({ precision: "f32" })).toBe(2 * defaultBytes);
  },
);

test.each([
  [{ precision: "f16" }, "precision must be"],
  [{ tuning: "fast" }, "tuning must be"],
  [{ tuning: { chunksize: 64 } }, "tuning.chunksize is not a field"],
  [
    { tuning: { attentionPrepare: { workgroupSize: "8u; //", headThreads: 2 } } },
    "workgroupSize must be a power of two",
  ],
  [{ tuning: { linear: [] } }, "tuning.linear must be a list"],
])("rejects %j", async (options, message) => {
  await expect(loadTestModel(getFixturePath("checkpoints/llama"), options)).rejects.toThrow(message);
});
