import { createComputedSource, hostTensor, Tensor, toNumbers } from "@longspan/ir";
import { Random } from "@longspan/testing";
import { expect, it } from "vitest";
import { buildModel, buildSize, END } from "../../test/graphs.js";
import { expectSameOutputs, getOpTypes } from "../../test/oracle.js";
import { cleanUp, mergeDuplicateWeights } from "../index.js";

async function cleanUpAndVerify(build) {
  const original = buildModel((op, tools) => build(op, tools.input("x", ["B", "S", 6]), tools));
  const model = original.clone();
  await cleanUp(model);
  await expectSameOutputs(original, model);
  expect(await cleanUp(model)).toEqual({});
  return model;
}

const buildBranch = (g, x, opType) =>
  g.subgraph(opType, ({ op, graph }) => [
    op.Add(op[opType](x), graph.addInitializer(`c${opType}`, hostTensor("float32", [], [2]))),
  ]);
const buildVector = (op, ...sizes) =>
  op.Concat(...sizes.map((each) => (typeof each === "number" ? [each] : op.Unsqueeze(each, [0]))), {
    axis: 0,
  });

it.each([
  ["constants", ["Mul"], (op, x) => op.Mul(x, op.Sqrt(op.Constant({ value_float: 2 })))],
  [
    "what follows from a fixed size",
    ["Mul"],
    (op, x) => op.Mul(x, op.Cast(buildSize(op, x, 2), { to: "float32" })),
  ],
  [
    "a constant too large to be worth storing",
    ["Expand", "ReduceSum", "Add"],
    (op, x) => op.Add(x, op.ReduceSum(op.Expand(0.5, [200, 100, 1]))),
  ],
  [
    "nodes that change nothing",
    ["Relu"],
    (op, x) => op.Relu(op.Mul(1, op.Slice(op.CastLike(op.Identity(x), x), [0], [END], [1]))),
  ],
  ["a reversal, which keeps the shape", ["Slice"], (op, x) => op.Slice(x, [-1], [-END], [2], [-1])],
  ["a 1 that adds an axis", ["ReduceSum", "Mul"], (op, x) => op.Mul(op.ReduceSum(x, { keepdims: 0 }), [1])],
  ["an input that is an output", ["Identity"], (op, x) => op.Identity(op.Identity(x))],
  [
    "a computed Reshape target",
    ["Reshape"],
    (op, x) => op.Reshape(x, buildVector(op, buildSize(op, x, 0), buildSize(op, x, 1), -1, 2)),
  ],
  ["a common subexpression", ["Mul", "Add"], (op, x) => op.Add(op.Mul(x, 3), op.Mul(x, 3))],
  [
    "nodes that differ in an attribute",
    ["Softmax", "Softmax", "Add"],
    (op, x) => op.Add(op.Softmax(x, { axis: 1 }), op.Softmax(x, { axis: 2 })),
  ],
  ["two outputs with one value", ["Relu", "Relu"], (op, x) => [op.Relu(x), op.Relu(x)]],
  ["dead code", ["Abs"], (op, x) => [op.Exp(op.Neg(x)), op.Abs(x)][1]],
  [
    "a branch on a constant",
    ["Neg", "Add"],
    (op, x, { g }) =>
      op.If(op.Greater(buildSize(op, x, 2), 7), {
        then_branch: buildBranch(g, x, "Abs"),
        else_branch: buildBranch(g, x, "Neg"),
      }),
  ],
])("%s: %j is left", async (_, expected, build) => {
  expect(getOpTypes(await cleanUpAndVerify(build))).toEqual(expected);
});

it.each([[4], [[1, 2, 3]]])("replaces the elements of a sequence that is split by %j", async (split) => {
  const model = await cleanUpAndVerify((_, x, { g }) => {
    const [sequence] = g.node("SplitToSequence", [x, g.constant(split)], {
      attributes: { axis: -1 },
    }).outputs;
    const buildSequenceAt = (index) => g.node("SequenceAt", [sequence, g.constant(index)]).outputs[0];
    return [1, 0].map((index) => Object.assign(buildSequenceAt(index), { dtype: "float32" }));
  });
  expect(getOpTypes(model)).toEqual(["Slice", "Slice"]);
});

it("does not merge random operators", async () => {
  const model = buildModel((op, { g, input }) => {
    const x = input("x", [2]);
    return op.Add(...[0, 1].map(() => g.node("RandomNormalLike", [x]).outputs[0]));
  });
  expect(await cleanUp(model)).toEqual({});
});

it("does not fold a default that the caller may override", async () => {
  const model = buildModel((op, { g, input }) =>
    op.Neg(op.Abs(g.graph.setInitializer(input("x", []), hostTensor("float32", [], [3])))),
  );
  await cleanUp(model);
  expect(getOpTypes(model)).toEqual(["Abs", "Neg"]);
});

it("folds a vector that has to be read first", async () => {
  const stored = Tensor.from(hostTensor("bfloat16", [3], [1, 2, 3]));
  const lazy = new Tensor(
    "bfloat16",
    [3],
    createComputedSource(6, (offset, length) => stored.read(offset, length)),
  );
  const model = buildModel((op, { input }) =>
    op.Mul(input("x", [3]), op.Add(Object.assign(op.Cast(lazy, { to: "float32" }), { dtype: "float32" }), 1)),
  );
  await cleanUp(model);
  expect(toNumbers(model.graph.nodes[0].input(1).constant)).toEqual([2, 3, 4]);
});

it("merges large weights only if every byte agrees", async () => {
  const values = new Random(3).floats(2000);
  const model = buildModel((op, { input }) =>
    op.Sum(
      input("x", [2000]),
      ...[values, values.slice(), values.with(1999, 0)].map((data) => hostTensor("float32", [2000], data)),
    ),
  );
  expect(await mergeDuplicateWeights.run(model)).toBe(1);
  expect(model.graph.initializers.size).toBe(2);
});
