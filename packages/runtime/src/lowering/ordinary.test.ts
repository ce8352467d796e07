import { hostTensor } from "@longspan/ir";
import fc from "fast-check";
import { expect, test } from "vitest";
import { useGpu } from "../../test/gpu.js";
import { createRandomGraph, expectLikeOracle } from "../../test/graphs.js";
import { runSession } from "../../test/single-node.js";

const gpu = useGpu("baseline");

/** Integers of [41, 37]: broadcast past the host's size limit, so that kernels compute with them. */
const createDeviceIntegers = ({ op, integers }) => op.Add(integers([41, 1], -9, 9), integers([37], -9, 9));

const GRAPHS = {
  "unary operators": ({ op, input }) => {
    const x = op.Mul(input([3, 43]), 4);
    const positive = op.Add(op.Abs(x), 0.1);
    return [
      ...["Neg", "Exp", "Floor", "Tanh", "Erf", "Sigmoid", "Relu"].map((name) => op[name](x)),
      ...["Sqrt", "Reciprocal", "Log"].map((name) => op[name](positive)),
      op.IsNaN(op.Sqrt(x)),
    ];
  },
  "large angles": ({ op, input }) => {
    const angle = op.Mul(input([200]), 131072);
    return [op.Cos(angle), op.Sin(angle)];
  },
  activations: ({ op, input, weight }) => {
    const x = op.Mul(input([5, 7]), 12);
    return [
      op.Gelu(x),
      op.Gelu(x, { approximate: "tanh" }),
      op.FastGelu(x, weight([7])),
      op.BiasGelu(x, weight([7])),
      op.QuickGelu(x),
    ];
  },
  "broadcast arithmetic": ({ op, input }) => {
    const [a, b] = [input([2, 1, 5, 1, 3]), input([4, 1, 2, 1])];
    return [
      ...["Add", "Sub", "Div", "Less"].map((name) => op[name](a, b)),
      op.Max(a, b, input([])),
      op.Clip(a, undefined, 0.2),
    ];
  },
  "powers of negative numbers": ({ op, input }) => [2, 3, 0].map((exponent) => op.Pow(input([9]), exponent)),
  "integers and masks": (tools) => {
    const { op, input } = tools;
    const n = createDeviceIntegers(tools);
    const mask = op.And(op.Not(op.Equal(n, 2)), op.Or(op.GreaterOrEqual(n, 0), op.LessOrEqual(n, -7)));
    const selected = op.Where(mask, input([37]), input([41, 1]));
    return [
      mask,
      selected,
      op.Div(n, 3),
      op.Mod(n, 5),
      op.Pow(n, 2),
      op.ReduceSum(n, [1]),
      op.CumSum(n, -1),
      op.Cast(n, { to: "bool" }),
    ];
  },
  casts: ({ op, input }) => {
    const x = op.Mul(input([7]), 9);
    return [
      op.Cast(x, { to: "int64" }),
      op.Cast(x, { to: "float16" }),
      op.Cast(input([5], "float16"), { to: "float32" }),
    ];
  },
  "constants too large for the host": ({ op, input }) => {
    const fill = op.ConstantOfShape([2, 40, 33], { value: hostTensor("float32", [1], [-3]) });
    return [op.Trilu(fill, 2), op.Trilu(input([2, 5, 7]), -1, { upper: 0 }), op.Range(9000, -11, -7)];
  },
  "split, concat, tile and expand": ({ op, input }) => {
    const x = input([2, 7, 3]);
    const [a, b] = op.Split(x, [2, 5], { axis: 1 });
    return [
      op.Concat(b, input([2, 0, 3]), a, { axis: -2 }),
      op.Tile(x, [2, 1, 3]),
      op.Expand(input([7, 1]), [2, 1, 4]),
    ];
  },
  "gather and scatter": ({ op, input, weight, integers, feed }) => [
    op.Gather(input([3, 5, 2]), integers([2, 3], -5, 5), { axis: 1 }),
    op.Gather(weight([11, 6]), integers([4], -11, 11)),
    op.GatherND(input([4, 5, 3]), integers([2, 3, 2], -4, 4)),
    op.GatherND(input([2, 5, 3]), integers([2, 4, 1], 0, 5), { batch_dims: 1 }),
    op.ScatterND(input([4, 5, 3]), feed(hostTensor("int64", [2, 2], [3, -1, 0, 2])), input([2, 3])),
  ],
  reductions: ({ op, input }) => {
    const x = input([3, 70, 5]);
    const long = input([2, 5000]);
    return [
      op.ReduceMean(x, [0, 2]),
      op.ReduceMax(x, [1], { keepdims: 0 }),
      op.ReduceMin(x),
      op.Softmax(x, { axis: 1 }),
      op.Softmax(long),
    ];
  },
  "matmuls of activations": ({ op, input }) => [
    op.MatMul(input([2, 1, 35, 9]), input([3, 9, 33])),
    op.MatMul(input([2, 3, 17]), input([17, 5])),
    op.MatMul(input([9]), input([2, 9, 4])),
    op.MatMul(input([2, 3, 9]), input([9])),
  ],
  Gemm: ({ op, input, weight }) => [
    op.Gemm(input([3, 10]), weight([7, 10]), weight([7]), { transB: 1 }),
    op.Gemm(input([10, 3]), input([10, 7]), input([3, 1]), { transA: 1, alpha: 0.5, beta: 2 }),
  ],
  norms: ({ op, input, weight }) => {
    const [x, skip] = [input([2, 3, 10]), input([3, 10])];
    const [y, , , sum] = op.SkipSimplifiedLayerNormalization(x, skip, weight([10]), weight([10]));
    return [y, sum, op.LayerNormalization(x, weight([3, 10]), weight([3, 10]), { axis: 1 })];
  },
  "the statistics of norms": ({ g, input, weight }) => {
    const addNode = (opType, count, attributes) =>
      g.node(opType, [input([2, 3, 10]), weight([3, 10])], {
        attributes,
        outputs: new Array(count).fill(true),
      }).outputs;
    return [
      ...addNode("LayerNormalization", 3, { axis: 1 }),
      ...addNode("SimplifiedLayerNormalization", 2, { axis: -2, epsilon: 0.25 }),
    ];
  },
  "a branch that an input selects": ({ g, op, input, feed }) => {
    const x = input([4]);
    const [then_branch, else_branch] = ["Neg", "Exp"].map((name) =>
      g.subgraph(name, (inner) => [inner.op[name](x)]),
    );
    return op.If(feed(hostTensor("bool", [], [0])), { then_branch, else_branch });
  },
};

test.each(Object.keys(GRAPHS))("agrees with ONNX Runtime: %s", async (name) => {
  expect(await expectLikeOracle(gpu(), createRandomGraph(GRAPHS[name]))).toBeGreaterThan(0);
});

test("agrees with ONNX Runtime at opset 11, where axes are attributes and Softmax flattens", async () => {
  const build = ({ g, op, input }) => {
    const x = input([2, 1, 5, 3]);
    const addNode = (opType, attributes, outputs = [true]) =>
      g.node(opType, [x], { attributes, outputs }).outputs;
    return [
      op.Softmax(x),
      op.Softmax(x, { axis: 2 }),
      ...["Squeeze", "Unsqueeze"].flatMap((opType) => addNode(opType, { axes: [1] })),
      ...["ReduceSum", "ReduceMean"].flatMap((opType) => addNode(opType, { axes: [2] })),
      ...addNode("Split", { axis: 2, split: [1, 4] }, [true, true]),
    ];
  };
  await expectLikeOracle(gpu(), createRandomGraph(build, { opset: 11 }));
  await expect(runSession(gpu(), createRandomGraph(build, { opset: 10 }))).rejects.toMatchObject({
    code: "unsupported-feature",
  });
});

test("agrees with ONNX Runtime on random transposes and slices", async () => {
  const sliceRange = fc.tuple(
    fc.integer({ min: -6, max: 6 }),
    fc.integer({ min: -7, max: 7 }),
    fc.constantFrom(1, 1, 2, -1, -2),
  );
  const axes = fc.array(
    fc.record({ size: fc.integer({ min: 1, max: 4 }), order: fc.nat(), cut: sliceRange }),
    {
      minLength: 1,
      maxLength: 6,
    },
  );
  const property = fc.asyncProperty(axes, async (axisSpecs) => {
    const perm = [...axisSpecs.keys()].sort((a, b) => axisSpecs[a].order - axisSpecs[b].order);
    const [starts, ends, steps] = [0, 1, 2].map((fieldIndex) =>
      axisSpecs.slice(-2).map(({ cut: sliceRange }) => sliceRange[fieldIndex]),
    );
    const graph = createRandomGraph(({ op, input }) => {
      const moved = op.Transpose(input(axisSpecs.map(({ size }) => size)), { perm });
      return [moved, op.Slice(moved, starts, ends, [-2, -1].slice(-starts.length), steps)];
    });
    await expectLikeOracle(gpu(), graph, 0);
  });
  await fc.assert(property, { seed: 7, numRuns: 40 });
});
