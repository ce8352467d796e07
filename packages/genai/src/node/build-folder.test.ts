import { readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createComputedSource } from "@longspan/ir";
import type { Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { expectClose, getFixturePath } from "@longspan/testing";
import { copyFixture, createTempDirectory, patchJson } from "@longspan/testing/files";
import { createOracleSession } from "@longspan/testing/oracle";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { computeOracleLogits, FAMILIES, readCases } from "../../test/cases.js";
import { buildFolder } from "./build-folder.js";
import { DiskRepository } from "./disk-repository.js";
import { loadModel } from "./load-model.js";

const readContents = (directory: string) =>
  readdirSync(directory).map((name) => [name, readFileSync(join(directory, name), "hex")]);

/** Random weights have no structure to exploit: each 4-bit matmul adds an error of about 0.08. */
const MAX_ERRORS = { none: 1e-4, q8: 0.03, q4: 0.35 };

function computeRelativeError(actual: ArrayLike<number>, expected: number[]): number {
  return Math.hypot(...expected.map((value, index) => actual[index] - value)) / Math.hypot(...expected);
}

/** Longspan's logits after the prompt must be ONNX Runtime's for the same files. */
async function expectOracleLogits(directory: string, prompt: number[]): Promise<Float32Array> {
  const expected = (
    await computeOracleLogits(await createOracleSession(join(directory, "model.onnx")), prompt)
  ).at(-1);
  const model = await loadModel(directory, { gpu, precision: "f32" });
  onTestFinished(() => model.dispose());
  expectClose(await model.engine.logits(model.engine.createCache("short"), prompt), expected, 2e-3);
  return expected;
}

let gpu: Gpu;
beforeAll(async () => {
  gpu = await openGpu();
});
afterAll(() => gpu.dispose());

test.each([
  ["gemma3", {}],
  ["phi3", { calibrate: true }],
  ["llama", { calibrationText: "The quick brown fox jumps over the lazy dog.\n".repeat(2) }],
])("a q4 %s with %o stays near transformers' logits, here and on ONNX Runtime", async (family, options) => {
  const [checkpoint, output] = [getFixturePath(`checkpoints/${family}`), createTempDirectory()];
  const [{ prompt, logits }] = readCases(`checkpoints/${family}`);
  await buildFolder(checkpoint, output, { quantize: "q4", ...options });
  expect(computeRelativeError(await expectOracleLogits(output, prompt), logits)).toBeLessThan(MAX_ERRORS.q4);

  const dataFree = createTempDirectory();
  await buildFolder(checkpoint, dataFree, { quantize: "q4" });
  const [data, dataFreeData] = [output, dataFree].map((directory) =>
    Buffer.concat(["model.onnx", "model.onnx.data"].map((name) => readFileSync(join(directory, name)))),
  );
  expect(data.length / dataFreeData.length).toBeCloseTo(1, 2);
  expect(data.equals(dataFreeData)).toBe(Object.keys(options).length === 0);
});

test("a q4 decode step takes as many dispatches as an unquantized one", async () => {
  const counts = [];
  for (const quantize of [undefined, "q4"] as const) {
    const model = await loadModel(getFixturePath("checkpoints/llama"), { gpu, quantize });
    const compute = vi.spyOn(gpu, "compute");
    await model.engine.logits(model.engine.createCache("short"), [5]);
    counts.push(compute.mock.calls.flatMap(([, ...lists]) => lists.flat()).length);
    compute.mockRestore();
    model.dispose();
  }
  expect(counts[0]).toBeGreaterThan(10);
  expect(counts[1]).toBe(counts[0]);
});

test.each(["build-q4", "optimize-q4"])(
  "the directory %s that version 0.1.0 wrote still loads",
  async (name) => {
    await expectOracleLogits(getFixturePath(`written/0.1.0/${name}`), [5, 17, 3, 29, 11]);
  },
);

test.each([
  [{ calibrate: true }, 'quantize to be "q4"'],
  [{ quantize: "q8", calibrationText: "Text" }, 'quantize to be "q4"'],
  [{ quantize: "q4", calibrate: false, calibrationText: "Text" }, "calibrate is false"],
  [{ quantize: "q4", calibrationText: "" }, "0 tokens"],
])("rejects the calibration options %o, and writes nothing", async (options, message) => {
  const parent = createTempDirectory();
  await expect(
    buildFolder(getFixturePath("checkpoints/llama"), join(parent, "built"), options),
  ).rejects.toThrow(message);
  expect(readdirSync(parent)).toEqual([]);
});

test.each(FAMILIES)("ONNX Runtime gives transformers' logits for a built %s", async (family) => {
  const output = createTempDirectory();
  await buildFolder(getFixturePath(`checkpoints/${family}`), output);
  const session = await createOracleSession(join(output, "model.onnx"));
  for (const { prompt, logits } of readCases(`checkpoints/${family}`)) {
    expectClose(
      (await computeOracleLogits(session, prompt))[prompt.length - 1],
      logits,
      5e-4,
      `${prompt.length} tokens`,
    );
  }
});

test("stores tied weights once, in their stored dtype, and quantizes them on request", async () => {
  const checkpoint = getFixturePath("checkpoints/phi3");
  const [{ prompt, logits }] = readCases("checkpoints/phi3");
  const sizes = [];
  for (const quantize of [undefined, "q8", "q4"] as const) {
    const output = createTempDirectory();
    await buildFolder(checkpoint, output, { quantize });
    sizes.push(
      statSync(join(output, "model.onnx.data")).size / statSync(join(checkpoint, "model.safetensors")).size,
    );
    const rows = await computeOracleLogits(await createOracleSession(join(output, "model.onnx")), prompt);
    expect(computeRelativeError(rows[prompt.length - 1], logits)).toBeLessThan(
      MAX_ERRORS[quantize ?? "none"],
    );
  }
  expect(sizes[0]).toBeLessThan(1.05);
  expect(sizes[1]).toBeLessThan(0.65);
  expect(sizes[2]).toBeLessThan(0.35);
});

test("carries over the tokenizer, the EOS tokens and the sampling settings", async () => {
  const checkpoint = copyFixture("checkpoints/llama");
  patchJson(join(checkpoint, "generation_config.json"), {
    eos_token_id: [2, 5],
    do_sample: true,
    top_p: 0.8,
  });
  const output = createTempDirectory();
  await buildFolder(checkpoint, output);
  expect(JSON.parse(readFileSync(join(output, "genai_config.json"), "utf8"))).toMatchObject({
    model: { type: "llama", context_length: 256, eos_token_id: [2, 5] },
    search: { do_sample: true, top_p: 0.8 },
  });
  expect(readdirSync(output)).toEqual(expect.arrayContaining(["tokenizer.json", "chat_template.jinja"]));
});

test("may write into the checkpoint's directory, twice", async () => {
  const directory = copyFixture("checkpoints/llama");
  const before = readContents(directory);
  await buildFolder(directory, directory);
  await buildFolder(directory, directory, { quantize: "q4" });
  expect(readContents(directory)).toEqual(expect.arrayContaining(before));
  expect(readdirSync(directory)).toHaveLength(before.length + 3);
});

test("a failure while writing leaves no new directory, and an old one as it was", async () => {
  class FailingRepository extends DiskRepository {
    override async open(path: string) {
      const source = await super.open(path);
      return createComputedSource(source.size, (offset, length) =>
        length > 30_000 ? Promise.reject(new Error("The disk is gone")) : source.read(offset, length),
      );
    }
  }
  const parent = createTempDirectory();
  const [failing, output] = [
    new FailingRepository(getFixturePath("checkpoints/qwen3")),
    join(parent, "built"),
  ];
  await expect(buildFolder(failing, output)).rejects.toThrow("The disk is gone");
  expect(readdirSync(parent)).toEqual([]);

  await buildFolder(getFixturePath("checkpoints/llama"), output);
  writeFileSync(join(output, "notes.txt"), "mine");
  const before = readContents(output);
  await expect(buildFolder(failing, output)).rejects.toThrow("The disk is gone");
  const truncated = copyFixture("checkpoints/qwen3");
  truncateSync(join(truncated, "model.safetensors"), 100_000);
  await expect(buildFolder(truncated, output)).rejects.toMatchObject({ code: "truncated-file" });
  expect(readContents(output)).toEqual(before);
});

test("an abort stops the write, and leaves nothing", async () => {
  const [parent, controller] = [createTempDirectory(), new AbortController()];
  class AbortingRepository extends DiskRepository {
    override open(path: string) {
      if (path === "tokenizer.json") controller.abort(new Error("Enough"));
      return super.open(path);
    }
  }
  const source = new AbortingRepository(getFixturePath("checkpoints/llama"));
  await expect(buildFolder(source, join(parent, "built"), controller)).rejects.toThrow("Enough");
  expect(readdirSync(parent)).toEqual([]);
});

test("concurrent builds into one directory leave the files of one model", async () => {
  const build = async (family: string, output = createTempDirectory()) => {
    await buildFolder(getFixturePath(`checkpoints/${family}`), output);
    return output;
  };
  const families = ["llama", "qwen2", "phi3"];
  const output = createTempDirectory();
  await Promise.all(families.map((family) => build(family, output)));
  const { type } = JSON.parse(readFileSync(join(output, "genai_config.json"), "utf8")).model;
  expect(readContents(output)).toEqual(readContents(await build(type)));
});
