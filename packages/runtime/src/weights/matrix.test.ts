import { elementCount, hostTensor, viewAsNumbers } from "@longspan/ir";
import { expectClose, Random } from "@longspan/testing";
import { expect, test } from "vitest";
import { useGpu } from "../../test/gpu.js";
import { createRandomGraph, expectLikeOracle } from "../../test/graphs.js";
import { runSession } from "../../test/single-node.js";

const gpu = useGpu("full");

test.each([
  { bits: 4, K: 80, zeroPoints: true },
  { bits: 8, K: 64, zeroPoints: false },
  { bits: 2, K: 96, zeroPoints: true },
])(
  "MatMulNBits of $bits bits agrees with ONNX Runtime, with constant or fed weights",
  async ({ bits, K, zeroPoints }) => {
    for (const source of ["constant", "fed"]) {
      const graph = createRandomGraph(({ g, op, input, weight, feed, random }) => {
        const addInput = source === "fed" ? feed : (tensor) => g.constant(tensor);
        const bytes = (...shape) =>
          addInput(hostTensor("uint8", shape, random.bytes(shape.reduce((a, b) => a * b))));
        const zero = zeroPoints ? bytes(13, Math.ceil((3 * bits) / 8)) : undefined;
        const blocks = Math.ceil(K / 32);
        const inputs = [
          input([2, 3, K]),
          bytes(13, blocks, 4 * bits),
          weight([13, blocks]),
          zero,
          undefined,
          weight([13]),
        ];
        return op.MatMulNBits(...inputs, { K, N: 13, bits, block_size: 32 });
      });
      await expectLikeOracle(gpu(), graph, 1e-3);
    }
  },
);

test.each(["uint8", "int4", "uint4"])(
  "GatherBlockQuantized on %s agrees with ONNX Runtime",
  async (dtype) => {
    const graph = createRandomGraph(({ g, op, weight, integers, random }) => {
      const data = { dtype, shape: [9, dtype === "uint8" ? 24 : 48], data: random.bytes(9 * 24) };
      return op.GatherBlockQuantized(g.constant(data), integers([2, 4], -9, 9), weight([9, 3]), {
        block_size: 16,
      });
    });
    await expectLikeOracle(gpu(), graph);
  },
);

test.each([
  { dtype: "int4", shape: [48, 6], axes: [0, 0] },
  { dtype: "uint4", shape: [5, 40], axes: [1, 1] },
  { dtype: "int4", shape: [3, 20, 7], axes: [2, 1] },
  { dtype: "uint4", shape: [3, 4, 34], axes: [-2, -1] },
  { dtype: "uint8", shape: [4, 3, 24], axes: [0, 2] },
])("GatherBlockQuantized on $dtype $shape along $axes agrees with ONNX Runtime", async (options) => {
  const { dtype, shape, axes } = options;
  const [gatherAxis, quantizeAxis] = axes;
  const perElement = dtype === "uint8" ? 2 : 1;
  const blocks = shape.with(quantizeAxis, Math.ceil((perElement * shape.at(quantizeAxis)) / 16));
  for (const hasZeroPoints of [false, true]) {
    const graph = createRandomGraph(({ g, op, weight, integers, random }) => {
      const packed = (dims) =>
        g.constant({
          dtype,
          shape: dims,
          data: random.bytes(Math.ceil((elementCount(dims) * perElement) / 2)),
        });
      const zeroPoints = hasZeroPoints
        ? packed(blocks.with(-1, Math.ceil(blocks.at(-1) / perElement)))
        : undefined;
      const indices = integers([2, 3], -shape.at(gatherAxis), shape.at(gatherAxis));
      return op.GatherBlockQuantized(packed(shape), indices, weight(blocks), zeroPoints, {
        block_size: 16,
        gather_axis: gatherAxis,
        quantize_axis: quantizeAxis,
      });
    });
    await expectLikeOracle(gpu(), graph);
  }
});

/** 4 bits in 3 blocks of 16, with packed zero points. ONNX Runtime is no oracle for these with a g_idx. */
function createReorderedCase(groups: number[]) {
  const [N, K] = [5, groups.length];
  const random = new Random(3);
  const [values, scales, zeroPoints] = [random.bytes(N * 24), random.floats(N * 3), random.bytes(N * 2)];
  const getNibble = (bytes, index) => (bytes[index >> 1] >> (4 * (index % 2))) & 15;
  const getWeight = (n, k) =>
    (getNibble(values, 48 * n + k) - getNibble(zeroPoints, 4 * n + groups[k])) * scales[3 * n + groups[k]];
  const graph = createRandomGraph(({ g, op, input }) => {
    const constants = [
      hostTensor("uint8", [N, 3, 8], values),
      hostTensor("float32", [N, 3], scales),
      hostTensor("uint8", [N, 2], zeroPoints),
      hostTensor("int32", [K], groups),
    ].map((tensor) => g.constant(tensor));
    return op.MatMulNBits(input([1, K]), ...constants, { K, N, block_size: 16 });
  });
  const x = viewAsNumbers(graph.feeds.x0);
  const expected = Array.from({ length: N }, (_, n) =>
    groups.reduce((sum, _, k) => sum + x[k] * getWeight(n, k), 0),
  );
  return { graph, expected };
}

test.each([
  ["in order", Array.from({ length: 44 }, (_, k) => k >> 4)],
  ["shuffled", Array.from(new Random(1).integers(44, 3))],
])("MatMulNBits follows a g_idx that is %s", async (_, groups) => {
  const { graph, expected } = createReorderedCase(groups);
  expectClose(viewAsNumbers((await runSession(gpu(), graph)).y0), expected, 1e-4);
});

test("a g_idx past the last block is rejected", async () => {
  await expect(runSession(gpu(), createReorderedCase(new Array(44).fill(3)).graph)).rejects.toMatchObject({
    code: "invalid-input",
    message: expect.stringContaining("g_idx holds 3"),
  });
});
