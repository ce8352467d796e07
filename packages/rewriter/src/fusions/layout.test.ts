import { expect, it } from "vitest";
import { buildModel, END } from "../../test/graphs.js";
import { optimizeAndVerify } from "../../test/oracle.js";

const swapHeads = (op, x) => op.Transpose(x, { perm: [0, 2, 1, 3] });
const buildStackedTranspose = (op, x, stack) =>
  op.Reshape(op.Transpose(op.Reshape(x, stack), { perm: [0, 2, 1] }), [2, 3, 6, 4]);
const buildSlices = (op, x, axis, ends) =>
  [op.Slice(x, [ends[1]], [END], [axis]), op.Slice(x, [0], [ends[0]], [axis])].map((y) => op.Relu(y));
const buildHeadNorm = (op, x, scale, axis) =>
  swapHeads(op, op.SimplifiedLayerNormalization(swapHeads(op, x), scale, { axis }));

it.each([
  [
    "Transposes that compose",
    ["Transpose"],
    (op, x) => op.Transpose(swapHeads(op, x), { perm: [3, 0, 1, 2] }),
  ],
  ["Transposes that cancel", ["Relu"], (op, x) => op.Relu(swapHeads(op, swapHeads(op, x)))],
  ["Reshapes that cancel", ["Relu"], (op, x) => op.Relu(op.Reshape(op.Reshape(x, [-1]), [2, 3, 4, 6]))],
  ["Reshapes that do not", ["Reshape", "Reshape"], (op, x) => op.Reshape(op.Reshape(x, [-1]), [3, 2, 4, 6])],
  ["a transposed stack", ["Transpose"], (op, x) => buildStackedTranspose(op, x, [6, 4, 6])],
  [
    "a stack of other matrices",
    ["Reshape", "Transpose", "Reshape"],
    (op, x) => buildStackedTranspose(op, x, [6, 2, 12]),
  ],
  ["two Slices of the last axis", ["Split", "Relu", "Relu"], (op, x) => buildSlices(op, x, 3, [2, 2])],
  ["Slices that overlap", ["Slice", "Slice", "Relu", "Relu"], (op, x) => buildSlices(op, x, 3, [3, 2])],
  ["Slices of another axis", ["Slice", "Slice", "Relu", "Relu"], (op, x) => buildSlices(op, x, 2, [2, 2])],
  [
    "a norm of each head",
    ["SimplifiedLayerNormalization"],
    (op, x, weight) => buildHeadNorm(op, x, weight([6]), -1),
  ],
  [
    "a norm over two axes",
    ["Transpose", "SimplifiedLayerNormalization", "Transpose"],
    (op, x, weight) => buildHeadNorm(op, x, weight([3, 6]), 2),
  ],
])("%s become %j", async (_, operators, build) => {
  const model = buildModel((op, { input, weight }) => build(op, input("x", [2, 3, 4, 6]), weight));
  expect((await optimizeAndVerify(model)).operators).toEqual(operators);
});
