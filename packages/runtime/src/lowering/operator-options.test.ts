import { hostTensor, toNumbers } from "@longspan/ir";
import { expectClose } from "@longspan/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { useGpu } from "../../test/gpu.js";
import { createRandomGraph, expectLikeOracle } from "../../test/graphs.js";
import { createSingleNodeModel, runSession } from "../../test/single-node.js";
import { Session } from "../session/session.js";

const gpu = useGpu("baseline");

/** int64 [41, 37], which is too large for the host, so kernels compute with it. */
const createDeviceIntegers = ({ op, integers }) => op.Add(integers([41, 1], -9, 9), integers([37], -9, 9));

const GRAPHS = {
  GatherElements: ({ op, input, integers }) => [
    op.GatherElements(input([3, 5, 4]), integers([3, 7, 4], -5, 5), { axis: 1 }),
    op.GatherElements(input([3, 5, 4]), integers([2, 4, 3], -4, 4), { axis: -1 }),
    op.GatherElements(input([3, 5]), integers([6, 2], 0, 3)),
    op.GatherElements(integers([3, 5, 4], -99, 99), integers([2, 6, 3], -5, 5), { axis: 1 }),
  ],
  "exclusive and reverse CumSum": (tools) =>
    [{ exclusive: 1 }, { reverse: 1 }, { exclusive: 1, reverse: 1 }].flatMap((attributes) => [
      tools.op.CumSum(tools.input([3, 7, 2]), 1, attributes),
      tools.op.CumSum(createDeviceIntegers(tools), -1, attributes),
    ]),
  "ScatterND reductions with repeated indices": (tools) => {
    const { op, input, integers } = tools;
    return ["add", "mul", "max", "min"].flatMap((reduction) => [
      op.ScatterND(input([3, 2, 5]), integers([4, 9, 2], -2, 2), input([4, 9, 5]), { reduction }),
      op.ScatterND(createDeviceIntegers(tools), integers([5, 1], 0, 3), integers([5, 37], -4, 4), {
        reduction,
      }),
    ]);
  },
  "Mod of large and negative numbers": (tools) => {
    const { op, input } = tools;
    const n = createDeviceIntegers(tools);
    return [
      op.Mod(n, -5),
      op.Mod(n, 2 ** 31 - 2),
      op.Mod(op.Mul(input([99]), 1e9), input([99]), { fmod: 1 }),
    ];
  },
  "integer means over several axes, and powers past 2²⁴": (tools) => {
    const n = createDeviceIntegers(tools);
    const { op } = tools;
    return [
      op.ReduceMean(op.Reshape(op.Abs(op.Slice(n, [0], [36], [1])), [-1, 3, 2]), [1, 2]),
      op.Mod(op.Pow(n, 7), 10),
    ];
  },
  "reductions of an empty tensor": ({ op, input }) => {
    const x = input([2, 0, 3]);
    return [
      op.ReduceSum(x, [1]),
      op.Less(op.ReduceMax(x, [1]), -1e38),
      op.Greater(op.ReduceMin(x, [1]), 1e38),
    ];
  },
  "a scale of [4, 1] on [4, 4]": ({ op, input, weight }) =>
    op.LayerNormalization(input([4, 4]), weight([4, 1])),
};

test.each(Object.keys(GRAPHS))("agrees with ONNX Runtime: %s", async (name) => {
  expect(await expectLikeOracle(gpu(), createRandomGraph(GRAPHS[name]))).toBeGreaterThan(0);
});

test("norms broadcast their scale and bias by shape", async () => {
  const subshape = fc.array(fc.constantFrom(1, 3), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(subshape, subshape, fc.nat(2), (scaleShape, biasShape, axis) =>
    expectLikeOracle(
      gpu(),
      createRandomGraph(
        ({ op, input, weight }) => [
          op.LayerNormalization(input([3, 3, 3]), weight(scaleShape), weight(biasShape), { axis }),
          op.RMSNormalization(input([3, 3, 3]), input(scaleShape), { axis }),
        ],
        { opset: 23 },
      ),
    ).then(() => {}),
  );
  await fc.assert(property, { seed: 3, numRuns: 30 });
});

// ONNX Runtime does not implement these opsets, so the expected values follow the operators' definitions.
const floats = (shape, values) => hostTensor("float32", shape, values);
const int64 = (shape, values) => hostTensor("int64", shape, values);

test.each([
  [
    "Mod",
    { a: floats([5], [-4.5, 4.5, 7, -6, 1]), b: floats([5], [2, -2, 3, 3, -8]) },
    {},
    [1.5, -1.5, 1, 0, -7],
  ],
  [
    "Range",
    { start: floats([], [1]), limit: floats([], [4]), delta: floats([], [1.5]) },
    { stash_type: 1 },
    [1, 2.5],
  ],
  [
    "Gemm",
    { a: floats([2, 2, 1], [1, 2, 3, 4]), b: floats([2, 2], [1, 10, 100, 1000]), c: floats([2], [1, 2]) },
    { transA: 1, alpha: 2 },
    [403, 4022, 807, 8062],
  ],
  ["Gemm", { a: floats([2], [1, 2]), b: floats([1, 2], [3, 4]) }, { transA: 1, transB: 1 }, [11]],
  [
    "Gemm",
    { a: floats([1, 1], [2]), b: floats([1, 1], [3]), c: floats([1], [Number.NaN]) },
    { beta: 0 },
    [6],
  ],
  [
    "ScatterND",
    { data: floats([3], [1, 2, 3]), indices: int64([3, 1], [0, -3, 2]), updates: floats([3], [4, 7, 4]) },
    { reduction: "mean" },
    [4, 2, 3.5],
  ],
  [
    "ScatterND",
    { data: int64([2], [-2, 8]), indices: int64([3, 1], [0, 0, 1]), updates: int64([3], [-3, -3, 5]) },
    { reduction: "mean" },
    [-3, 6],
  ],
])("%s of opset 29, case %#", async (operator, inputs, attributes, expected) => {
  const { y } = await runSession(gpu(), createSingleNodeModel(operator, inputs, attributes, ["y"], 29));
  expectClose(toNumbers(y), expected, 1e-6);
});

test.each(
  Object.entries({
    "an input": ({ op, feed }, n) => op.Less(n, feed(int64([1], [2 ** 40]))),
    "a constant": ({ op }, n) => op.Less(n, -(2 ** 31) - 1),
    Add: ({ op }, n) => op.Add(n, 2 ** 31 - 1),
    Sub: ({ op }, n) => op.Sub(-(2 ** 31), n),
    Mul: ({ op }, n) => op.Greater(op.Mul(n, 2 ** 30), 0),
    Pow: ({ op }, n) => op.Pow(n, 13),
    Cast: ({ op, input }) => op.Cast(op.Mul(input([9]), 1e12), { to: "int64" }),
    Range: ({ op }) => op.Range(2 ** 31 - 1000, 2 ** 31 + 1000, 1),
    ReduceSum: ({ op }, n) => op.ReduceSum(op.Add(n, 2 ** 30), [1]),
    CumSum: ({ op }, n) => op.CumSum(op.Add(n, 2 ** 30), 1),
    ScatterND: ({ op, feed }, n) =>
      op.ScatterND(n, feed(int64([3, 2], [0, 0, 0, 0, 0, 0])), feed(int64([3], [1e9, 1e9, 1e9])), {
        reduction: "add",
      }),
  }),
)("an int64 past 32 bits in %s is an error", async (_, build) => {
  const graph = createRandomGraph((tools) => build(tools, createDeviceIntegers(tools)));
  await expect(runSession(gpu(), graph)).rejects.toMatchObject({
    code: "limit-exceeded",
    message: expect.stringContaining("32 bits"),
  });
});

test("int64 results at the 32-bit limits are exact, also after a run that overflowed", async () => {
  const { model, feeds } = createRandomGraph(({ op, integers }) =>
    op.Add(integers([41, 1], 0, 2), integers([37], 0, 1)),
  );
  const session = await Session.create(gpu(), model);
  const addToAll = (value) => session.run({ ...feeds, x1: int64([37], new Array(37).fill(value)) });
  await expect(addToAll(2 ** 31 - 1)).rejects.toThrow("Add");
  const { y0 } = await addToAll(2 ** 31 - 2);
  session.dispose();
  expect(new Set(toNumbers(y0))).toEqual(new Set([2 ** 31 - 2, 2 ** 31 - 1]));
});

test("MatMul broadcasts batches by shape, also where element counts are equal", async () => {
  const batch = fc.array(fc.constantFrom(1, 2), { maxLength: 3 });
  const property = fc.asyncProperty(batch, batch, async (left, right) => {
    await expectLikeOracle(
      gpu(),
      createRandomGraph(({ op, input }) => op.MatMul(input([...left, 2, 2]), input([...right, 2, 2]))),
    );
  });
  await fc.assert(property, { seed: 4, numRuns: 20 });
});
