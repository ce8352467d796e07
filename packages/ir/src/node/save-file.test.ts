import { copyFileSync, cpSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expectClose, getFixturePath, Random } from "@longspan/testing";
import { afterEach, expect, test, vi } from "vitest";
import {
  createMatMulModel,
  createTemporaryDirectory,
  readLastWeight,
  runOracle,
} from "../../test/helpers.js";
import { createComputedSource, hostTensor, Tensor } from "../index.js";
import { loadModelFile, saveModelFile } from "./index.js";

/** Runs before each step that changes the entries of a directory. */
const hooks = vi.hoisted(() => ({ before: () => {} }));
vi.mock("node:fs/promises", async (importOriginal) => {
  const fs = await importOriginal();
  const wrapWithHook =
    (name) =>
    async (...args) => {
      hooks.before(name, ...args);
      return fs[name](...args);
    };
  return { ...fs, rename: wrapWithHook("rename"), rm: wrapWithHook("rm"), link: wrapWithHook("link") };
});
afterEach(() => {
  hooks.before = () => {};
});

const loadLastWeight = async (path) => readLastWeight(await loadModelFile(path));

async function createSavedModel(weight) {
  const directory = createTemporaryDirectory();
  const path = join(directory, "model.onnx");
  await saveModelFile(createMatMulModel(weight), path);
  return { directory, path };
}

test("ONNX Runtime runs a saved copy of a model with several data files", async () => {
  const [original, copy] = [
    getFixturePath("ir/external/model.onnx"),
    join(createTemporaryDirectory(), "new/copy.onnx"),
  ];
  await saveModelFile(await loadModelFile(original), copy);
  const feeds = { x: hostTensor("float32", [1, 40], new Random(1).floats(40)) };
  const expected = Array.from({ length: 40 }, (_, n) =>
    feeds.x.data.reduce((sum, x, k) => sum + x * ((k * 40 + n) % 7), n),
  );
  expectClose((await runOracle(copy, feeds))[0].data, expected);
});

test("weights are streamed in chunks, and a shared tensor is stored once", async () => {
  const lengths = [];
  const source = createComputedSource(40 * 2 ** 20, async (_, length) => {
    lengths.push(length / 2 ** 20);
    return new Uint8Array(length);
  });
  const weight = new Tensor("float32", [64, 10 * 2 ** 14], source);
  const model = createMatMulModel(weight);
  model.graph.addInitializer("tied", weight.reshape([10 * 2 ** 20]));
  const path = join(createTemporaryDirectory(), "model.onnx");
  await saveModelFile(model, path);
  expect(lengths).toEqual([16, 16, 8]);
  expect(statSync(`${path}.data`).size).toBe(source.size);
});

test("a model saved over its own file stays usable, as does the file", async () => {
  const { directory, path } = await createSavedModel(1);
  const model = await loadModelFile(path);
  await saveModelFile(model, path);
  await saveModelFile(createMatMulModel(2), path);
  expect([await readLastWeight(model), await loadLastWeight(path)]).toEqual([1, 2]);
  expect(readdirSync(directory)).toEqual(["model.onnx", "model.onnx.data"]);
});

test("a crash at any step leaves the old model or the new one", async () => {
  const { directory, path } = await createSavedModel(1);
  const snapshots = [];
  hooks.before = () => {
    snapshots.push(createTemporaryDirectory());
    cpSync(directory, snapshots.at(-1), { recursive: true });
  };
  await saveModelFile(
    createMatMulModel(hostTensor("float32", [64, 32], new Float32Array(2048).fill(2))),
    path,
  );
  const weights = await Promise.all(
    snapshots.map((snapshot) => loadLastWeight(join(snapshot, "model.onnx"))),
  );
  expect(weights.join("")).toMatch(/^11+22+$/);
});

test.each(["data", "onnx"])(
  "a full disk at the %s file leaves the directory unchanged",
  async (extension) => {
    const { directory, path } = await createSavedModel(1);
    hooks.before = (step, _from, to) => {
      if (step === "rename" && to.endsWith(extension))
        throw Object.assign(new Error("no space left"), { code: "ENOSPC", syscall: step });
    };
    await expect(saveModelFile(createMatMulModel(2), path)).rejects.toMatchObject({ code: "write-failed" });
    expect(await loadLastWeight(path)).toBe(1);
    expect(readdirSync(directory)).toEqual(["model.onnx", "model.onnx.data"]);
  },
);

test("a data file that another model uses is not modified", async () => {
  const { directory, path } = await createSavedModel(1);
  copyFileSync(path, join(directory, "backup.onnx"));
  await saveModelFile(createMatMulModel(2), path);
  expect([await loadLastWeight(join(directory, "backup.onnx")), await loadLastWeight(path)]).toEqual([1, 2]);
});

test("the temporary file of a killed process is deleted", async () => {
  const { directory, path } = await createSavedModel(1);
  writeFileSync(join(directory, ".model.onnx.99999999-0123abcd.tmp"), "half");
  await saveModelFile(createMatMulModel(2), path);
  expect(readdirSync(directory)).toEqual(["model.onnx", "model.onnx.data"]);
});

test("concurrent saves to one path leave one complete model, and no other file", async () => {
  const { directory, path } = await createSavedModel(1);
  // A different size for each, so that a model file with another's data cannot pass.
  const weights = [2, 3, 4, 5].map((value) =>
    hostTensor("float32", [64, 32 * value], new Float32Array(2048 * value).fill(value)),
  );
  await Promise.all(weights.map((weight) => saveModelFile(createMatMulModel(weight), path)));
  const [saved] = [...(await loadModelFile(path)).graph.initializers].filter(({ shape }) => shape[0] === 64);
  const { data, shape } = await saved.initializer.toHost();
  expect(new Set(data)).toEqual(new Set([shape[1] / 32]));
  expect(readdirSync(directory)).toEqual(["model.onnx", "model.onnx.data"]);
});

test("the lock of a killed process expires", async () => {
  const { directory, path } = await createSavedModel(1);
  const lockPath = join(directory, ".model.onnx.lock-0123");
  writeFileSync(lockPath, "");
  utimesSync(lockPath, 0, Date.now() / 1000 - 31);
  await saveModelFile(createMatMulModel(2), path);
  expect(readdirSync(directory)).toEqual(["model.onnx", "model.onnx.data"]);
});
