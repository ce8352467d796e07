import {
  cpSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { create, toBinary } from "@bufbuild/protobuf";
import { getFixturePath } from "@longspan/testing";
import { ModelProtoSchema } from "onnx-buf";
import { expect, test } from "vitest";
import { createTemporaryDirectory, readLastWeight } from "../../test/helpers.js";
import { inferShapes, toNumbers } from "../index.js";
import { loadModelFile, openFileSource } from "./index.js";

function copyFixture(directory) {
  cpSync(getFixturePath("ir/external"), directory, { recursive: true });
  return join(directory, "model.onnx");
}

/** A model with one tensor of 2048 floats at the external location in `entries`. */
function writeExternalDataModel(directory, entries) {
  const externalData = Object.entries(entries).map(([key, value]) => ({ key, value: String(value) }));
  const graph = { initializer: [{ name: "w", dataType: 1, dims: [2048n], dataLocation: 1, externalData }] };
  mkdirSync(directory, { recursive: true });
  writeFileSync(
    join(directory, "model.onnx"),
    toBinary(ModelProtoSchema, create(ModelProtoSchema, { graph, opsetImport: [{ version: 21n }] })),
  );
  return join(directory, "model.onnx");
}

test("small external tensors are in memory after loading, and large ones are lazy", async () => {
  const model = await loadModelFile(copyFixture(createTemporaryDirectory()));
  const [a, , shape] = model.graph.initializers;
  expect(a.constant).toBeUndefined();
  expect(await readLastWeight(model)).toBe(1599 % 7);
  expect(toNumbers(shape.constant)).toEqual([5, 8]);
  inferShapes(model);
  expect(model.graph.outputs[0].shape).toEqual([5, 8]);
});

test.each([
  ["file-not-found", (path) => rmSync(path)],
  ["truncated-file", (path) => truncateSync(path, 100)],
  ["lfs-pointer", (path) => writeFileSync(path, "version https://git-lfs.github.com/spec/v1\n")],
])("a bad data file is named at load: %s", async (code, corrupt) => {
  const directory = createTemporaryDirectory();
  const path = copyFixture(directory);
  corrupt(join(directory, "a"));
  await expect(loadModelFile(path)).rejects.toMatchObject({
    code,
    message: expect.stringMatching(/model\.onnx: tensor "a": .*a:/),
  });
});

test("external data cannot escape the model's directory", async () => {
  const root = createTemporaryDirectory();
  const [directory, outside] = [join(root, "model"), join(root, "model-outside")];
  writeFileSync(outside, new Uint8Array(8192));
  mkdirSync(directory);
  symlinkSync(outside, join(directory, "link"));
  symlinkSync(root, join(directory, "up"));
  const locations = [
    outside,
    "../model-outside",
    "a/../../model-outside",
    "..\\model-outside",
    "C:x",
    "",
    "link",
    "up/model-outside",
  ];
  for (const location of locations) {
    await expect(
      loadModelFile(writeExternalDataModel(directory, { location })),
      location,
    ).rejects.toMatchObject({
      code: "unsafe-path",
    });
  }
});

test("the hub cache's links to its blobs are allowed, and other links are rejected", async () => {
  const cache = createTemporaryDirectory();
  const snapshot = join(cache, "models--a--b/snapshots/main/onnx");
  const path = copyFixture(snapshot);
  const moveBehindLink = (name, target) => {
    mkdirSync(join(snapshot, target), { recursive: true });
    renameSync(join(snapshot, name), join(snapshot, target, name));
    symlinkSync(join(target, name), join(snapshot, name));
  };
  moveBehindLink("model.onnx", "../../../blobs");
  moveBehindLink("a", "../../../blobs");
  expect(await readLastWeight(await loadModelFile(path))).toBe(1599 % 7);
  moveBehindLink("b", "../../../../models--other/blobs");
  await expect(loadModelFile(path)).rejects.toMatchObject({ code: "unsafe-path" });
});

test("offsets past 4 GiB work", async () => {
  const directory = createTemporaryDirectory();
  const offset = 2 ** 32 + 12;
  const sparse = await open(join(directory, "data"), "w");
  await sparse.write(new Float32Array(2048).fill(7), 0, 8192, offset);
  await sparse.close();
  expect(
    await readLastWeight(
      await loadModelFile(writeExternalDataModel(directory, { location: "./data", offset })),
    ),
  ).toBe(7);
});

test("thousands of reads at once hold few descriptors and leave none", async () => {
  const source = await openFileSource(getFixturePath("ir/external/a"));
  const countDescriptors = () => readdirSync("/dev/fd").length;
  const before = countDescriptors();
  const counts = await Promise.all(
    Array.from({ length: 2000 }, (_, offset) => source.read(offset, 4).then(countDescriptors)),
  );
  expect(Math.max(...counts)).toBeLessThan(before + 40);
  expect(countDescriptors()).toBeLessThanOrEqual(before);
});

test("a file that changes after loading is an error, not wrong weights", async () => {
  const directory = createTemporaryDirectory();
  const model = await loadModelFile(copyFixture(directory));
  writeFileSync(join(directory, "a"), new Uint8Array(6404));
  await expect(readLastWeight(model)).rejects.toMatchObject({ code: "read-failed" });
});
