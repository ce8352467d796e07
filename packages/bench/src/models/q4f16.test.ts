import { join } from "node:path";
import { hostTensorFromBytes, toFloat32 } from "@longspan/ir";
import { loadModelFile } from "@longspan/ir/node";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { GRAPH_FILES, getDecodeBytes, writeQuantizedModel } from "./q4f16.js";
import { parseLayout } from "./synthetic.js";

const layout = parseLayout("smollm2:layers=2,hidden=64,mlp=96,heads=2,kvHeads=1,vocab=99,context=64");

/** The codes and scales of every matrix. */
async function writeAndLoadMatrices(dtype) {
  const directory = createTempDirectory();
  await writeQuantizedModel(layout, dtype, directory);
  const { graph } = await loadModelFile(join(directory, GRAPH_FILES.published));
  return graph.nodes
    .filter(({ opType }) => opType === "MatMulNBits")
    .map((node) => ({ codes: node.input(1).initializer, scales: node.input(2).initializer }));
}

async function readScales({ scales: { dtype, shape, source } }) {
  return toFloat32(hostTensorFromBytes(dtype, shape, await source.read(0, source.size)));
}

test("a decode step's bytes are those of the file's matrices and of the f16 cache", async () => {
  const matrices = await writeAndLoadMatrices("float16");
  const weightBytes = matrices.reduce(
    (sum, { codes, scales }) => sum + codes.source.size + scales.source.size,
    0,
  );
  expect(getDecodeBytes(layout, 0)).toBe(weightBytes);
  // 2 layers × (key + value) × 64 channels × 2 bytes
  expect(getDecodeBytes(layout, 10)).toBe(weightBytes + 10 * 512);
});

test("the model with f32 activations has the same scales", async () => {
  const expected = await Promise.all((await writeAndLoadMatrices("float16")).map(readScales));
  expect(await Promise.all((await writeAndLoadMatrices("float32")).map(readScales))).toEqual(expected);
});
