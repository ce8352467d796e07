import { createComputedSource, hostTensor, Tensor, toFloat32 } from "@longspan/ir";
import { Random } from "@longspan/testing";
import { describe, expect, it } from "vitest";
import { buildModel } from "../../test/graphs.js";
import { createFeeds, createOrtTensor, getOpTypes, openOracle, readOrtTensor } from "../../test/oracle.js";
import { quantizeWeights } from "../index.js";
import { Quantizer } from "./matrix.js";

function computeRelativeError(actual, expected) {
  const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
  return norm(Array.from(expected, (value, i) => actual[i] - value)) / norm(expected);
}

async function quantizeAndMeasureError(original, bits, options = {}) {
  const model = original.clone();
  quantizeWeights(model, { bits, ...options });
  const [before, after] = await Promise.all(
    [original, model].map(async (each) => (await openOracle(each))(createFeeds(original))),
  );
  return {
    model,
    error: Math.max(
      ...Object.keys(before).map((name) =>
        computeRelativeError(readOrtTensor(after[name]), readOrtTensor(before[name])),
      ),
    ),
  };
}

describe.each([
  [4, 0.09],
  [8, 0.006],
])("%i bits, on ONNX Runtime", (bits, bound) => {
  it.each([
    ["[K, N]", "float32", (_, weight) => weight([77, 13])],
    ["[K, N] in float16", "float16", (_, weight) => weight([64, 9], "float16")],
    ["[N, K]", "float32", (op, weight) => op.Transpose(weight([13, 77]))],
    [
      "[N, K] in bfloat16",
      "float32",
      (op, weight) => op.Transpose(op.Cast(weight([13, 77], "bfloat16"), { to: "float32" })),
    ],
  ])("a weight stored as %s", async (_, dtype, stored) => {
    const original = buildModel((op, { input, weight }) =>
      op.MatMul(input("x", ["S", dtype === "float16" ? 64 : 77], dtype), stored(op, weight)),
    );
    const { model, error } = await quantizeAndMeasureError(original, bits);
    expect(getOpTypes(model)).toEqual(dtype === "float16" ? ["MatMulNBits"] : ["Cast", "MatMulNBits"]);
    const storedTypes = [...model.graph.initializers].map(({ tensor }) => tensor.dtype);
    expect(storedTypes).toEqual(["uint8", "float16", ...(bits === 4 ? ["uint8"] : [])]);
    expect(error).toBeLessThan(bound);
  });

  it("stores a tied embedding once, at 8 bits", async () => {
    const original = buildModel((op, { input, weight }) => {
      const table = weight([11, 64], "float16");
      const rows = op.Cast(op.Gather(table, input("input_ids", ["B", "S"], "int64")), { to: "float32" });
      return [rows, op.MatMul(input("x", ["S", 64]), op.Transpose(op.Cast(table, { to: "float32" })))];
    });
    const { model, error } = await quantizeAndMeasureError(original, bits);
    expect(getOpTypes(model)).toEqual(["Cast", "Reshape", "GatherBlockQuantized", "MatMulNBits"]);
    expect([...model.graph.initializers].map(({ tensor }) => tensor.byteLength)).toEqual([
      11 * 64,
      11 * (bits === 4 ? 1 : 2) * 2,
      16,
    ]);
    expect(error).toBeLessThan(0.006);
  });
});

it("skips matmuls of two activations, and matrices shorter than a block", () => {
  const model = buildModel((op, { input, weight }) =>
    op.MatMul(op.MatMul(input("x", [2, 40]), input("y", [40, 8])), weight([8, 40])),
  );
  expect(quantizeWeights(model, { bits: 4 })).toBe(0);
});

/** y = x · Wᵀ, for the rows of W as `values`. */
function createMatMulModel(values: Float32Array, width = 64) {
  const weight = hostTensor("float32", [values.length / width, width], values);
  return buildModel((op, { g, input }) =>
    op.MatMul(input("x", ["S", width]), op.Transpose(g.constant(weight))),
  );
}

it("fits blocks that are not centered on zero", async () => {
  const values = new Random(5).floats(20 * 64).map(Math.abs);
  const model = createMatMulModel(values);
  quantizeWeights(model, { bits: 4 });
  const identity = Array.from({ length: 64 * 64 }, (_, index) => Number(index % 65 === 0));
  const { out0 } = await (await openOracle(model))({ x: createOrtTensor("float32", [64, 64], identity) });
  const transposed = readOrtTensor(out0);
  const decoded = values.map((_, index) => transposed[(index % 64) * 20 + (index >> 6)]);
  // Uniform values in 15 steps have an error of 1 / 30. Without zero points they would get 8 steps.
  expect(computeRelativeError(decoded, values)).toBeLessThan(1 / 30);
});

describe.each([4, 8])("float16 scales at %i bits", (bits) => {
  it("are never subnormal, and keep zero blocks exact", async () => {
    const values = new Random(6).floats(3 * 64).map((value, index) => value * [1, 1e-7, 0][index >> 6]);
    const { model } = await quantizeAndMeasureError(createMatMulModel(values), bits);
    const [, scales] = model.graph.initializers;
    expect(Math.min(...toFloat32(await scales.tensor.toHost()).map(Math.abs))).toBe(2 ** -14);
    const { out0 } = await (await openOracle(model))(createFeeds(model, { S: 1 }));
    expect(readOrtTensor(out0).slice(1).map(Math.abs)).toEqual([0, 0]);
  });

  it("hold the largest weights that are accepted", async () => {
    const { error } = await quantizeAndMeasureError(
      createMatMulModel(new Random(6).floats(640, 2 ** 15)),
      bits,
    );
    expect(error).toBeLessThan(bits === 4 ? 0.09 : 0.006);
  });

  it.each([1e-6, 1e7, Number.NaN, Number.POSITIVE_INFINITY])(
    "reject weights of magnitude %d",
    async (factor) => {
      const model = createMatMulModel(new Random(6).floats(640).map((value) => value * factor));
      quantizeWeights(model, { bits });
      const [codes] = model.graph.initializers;
      await expect(codes.tensor.read()).rejects.toMatchObject({ code: "weight-out-of-range" });
    },
  );
});

describe("outlier channels", () => {
  const isOutlier = (channel: number) => channel % 16 === 3;
  const outliers = Array.from({ length: 64 }, (_, channel) => (isOutlier(channel) ? 16 : 1));

  /** As in a trained model, the columns that meet large inputs are small. */
  function createOutlierWeight(g, seed: number) {
    const values = new Random(seed).floats(48 * 64).map((value, index) => value / outliers[index % 64]);
    return g.op.Transpose(g.constant(hostTensor("float32", [48, 64], values)));
  }

  function createNormModel(addOutputs = (_normed) => []) {
    return buildModel((op, { g, input }) => {
      const x = op.Mul(input("x", ["S", 64]), g.constant(hostTensor("float32", [1, 64], outliers)));
      const gamma = g.constant(hostTensor("float32", [64], new Array(64).fill(1.5)));
      const normed = op.SimplifiedLayerNormalization(x, gamma, { axis: -1 });
      return [
        ...[1, 2].map((seed) => op.MatMul(normed, createOutlierWeight(g, seed))),
        ...addOutputs(normed),
      ];
    });
  }

  it("are found without data, and equalized through the norm unless its output has another reader", async () => {
    const equalized = await quantizeAndMeasureError(createNormModel(), 4);
    const shared = createNormModel((normed) => [normed]);
    const unequalized = await quantizeAndMeasureError(shared, 4);
    expect(equalized.error).toBeLessThan(0.08);
    expect(unequalized.error).toBeGreaterThan(2 * equalized.error);
    const [before, after] = await Promise.all(
      [shared, unequalized.model].map(async (model) => (await openOracle(model))(createFeeds(shared))),
    );
    expect(readOrtTensor(after.out2)).toEqual(readOrtTensor(before.out2));
  });

  it("are equalized through the up projection when their mean squares are provided", async () => {
    const original = buildModel((op, { g, input, weight }) => {
      const gate = op.Mul(input("gate", ["S", 64]), g.constant(hostTensor("float32", [1, 64], outliers)));
      const product = op.Mul(gate, op.MatMul(input("x", ["S", 40]), weight([40, 64])));
      return op.MatMul(Object.assign(product, { name: "product" }), createOutlierWeight(g, 1));
    });
    const inputMeanSquares = new Map([["product", Float32Array.from(outliers, (factor) => factor ** 2)]]);
    const calibrated = await quantizeAndMeasureError(original, 4, { inputMeanSquares });
    expect(calibrated.error).toBeLessThan(0.6 * (await quantizeAndMeasureError(original, 4)).error);

    expect(() => quantizeWeights(original, { bits: 8, inputMeanSquares })).toThrow("needs bits to be 4");
    inputMeanSquares.set("product", new Float32Array(3));
    expect(() => quantizeWeights(original, { bits: 4, inputMeanSquares })).toThrow("64 finite numbers");
  });
});

it.each([
  [4, [8]],
  [20, [8, 8, 8]],
])("a model of %i MLPs ends in matrices of %j bits", (layerCount, lastBits) => {
  const model = buildModel((op, { input, weight }) => {
    let x = op.Gather(weight([11, 32]), input("input_ids", ["B", "S"], "int64"));
    for (let index = 0; index < 2 * layerCount; index++) x = op.MatMul(x, weight([32, 32]));
    return op.MatMul(x, weight([32, 11]));
  });
  quantizeWeights(model, { bits: 4 });
  const bits = model.graph.nodes
    .filter(({ opType }) => opType === "MatMulNBits")
    .map((node) => node.int("bits"));
  expect(bits).toEqual([...new Array(2 * layerCount + 1 - lastBits.length).fill(4), ...lastBits]);
});

it("reads only the requested rows, once for codes, scales and zero points", async () => {
  const stored = Tensor.from(hostTensor("float32", [50, 40], new Random(2).floats(2000)));
  let bytesRead = 0;
  const source = createComputedSource(stored.byteLength, (offset, length) => {
    bytesRead += length;
    return stored.read(offset, length);
  });
  const quantize = (matrix: Tensor) =>
    new Quantizer().quantize({ name: "w", matrix, format: { bits: 4, blockSize: 32 } });
  const complete = quantize(stored);
  const { codes, scales, zeroPoints } = quantize(new Tensor("float32", [50, 40], source));
  expect(await codes.read(32 * 7 + 5, 40)).toEqual(
    (await complete.codes.read()).subarray(32 * 7 + 5, 32 * 7 + 45),
  );
  await scales.read(4 * 7, 8);
  await zeroPoints.read(7, 2);
  expect(bytesRead).toBe(2 * 40 * 4);
  expect(await zeroPoints.read()).toEqual(await complete.zeroPoints.read());
  expect(await scales.read()).toEqual(await complete.scales.read());
});
