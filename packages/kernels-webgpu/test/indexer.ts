import { expect } from "vitest";
import { getFloatBytes } from "../src/index.js";
import { randomFloatType, randomOperand, runGuarded, toOperand } from "./attention.js";

const WRITTEN = [
  "selectedIndices",
  "selectedCounts",
  "presentKey",
  "blockKeys",
  "projections",
  "presentProjections",
];

/** A host array with its storage type: `bytes` for the GPU, `values` for the reference. */
export function createRandomTensor(random, type, length) {
  return { type, ...randomOperand(random, type, length) };
}

export function toFloat32Operand(values) {
  return { type: "f32", ...toOperand(Float32Array.from(values)) };
}

export function toInt32Operand(values) {
  return { type: "i32", ...toOperand(Int32Array.from(values)) };
}

/** All 0xff: NaN as floats. As integers it would equal −1, so those get 0x77. */
export function createPoisonedOperand(type, length) {
  const [size, fill] = type === "i32" ? [4, 0x77] : [getFloatBytes(type), 0xff];
  return { type, bytes: new Uint8Array(length * size).fill(fill) };
}

/** Indices first..end−1 on the middle axis of an array that is [outer, length, anything]. */
export function sliceMiddleAxis(array, outer, length, first, end) {
  const sliceData = (data) => {
    const step = data.length / (outer * length);
    const getChunk = (o) => [...data.subarray((o * length + first) * step, (o * length + end) * step)];
    return data.constructor.from(Array.from({ length: outer }, (_, o) => getChunk(o)).flat());
  };
  return { type: array.type, bytes: sliceData(array.bytes), values: sliceData(array.values) };
}

/** Runs an indexer between guard bytes, and returns the arrays that it may write. */
export async function runIndexer(kernels, program, arrays) {
  const names = WRITTEN.filter((name) => arrays[name]);
  const outputs = Object.fromEntries(names.map((name) => [name, [arrays[name].type, 0]]));
  const results = await runGuarded(kernels, program, arrays, outputs);
  return Object.fromEntries(names.map((name) => [name, { type: arrays[name].type, ...results[name] }]));
}

/** Options that both policies take, at unaligned sizes. */
export function createRandomOptions(random) {
  const type = () => randomFloatType(random);
  return {
    batch: 1 + random.integer(3),
    tokens: random.choice(1, 1, 2, 7, 23),
    heads: random.choice(1, 3, 4, 6, 16),
    headSize: random.choice(6, 7, 8, 20, 136),
    compressRatio: random.choice(1, 2, 3, 4),
    epsilon: random.choice(undefined, 0, 0.1),
    scale: random.choice(undefined, undefined, 2, -0.5),
    type: { activations: type(), weights: type(), tables: type(), state: type() },
    outputs: "indices-and-counts",
  };
}

export const F32 = { activations: "f32", weights: "f32", tables: "f32", state: "f32" };

/** The inputs that do not depend on the tokens. */
export function createRandomWeights(random, { batch, headSize, rotary, type }) {
  const tableLength = (rotary.perBatch ? batch : 1) * rotary.positions * rotary.width;
  return {
    queryNorm: createRandomTensor(random, type.weights, headSize),
    keyNorm: createRandomTensor(random, type.weights, headSize),
    cos: createRandomTensor(random, type.tables, tableLength),
    sin: createRandomTensor(random, type.tables, tableLength),
  };
}

export function expectCounts({ selectedIndices, selectedCounts }) {
  const [indices, counts] = [selectedIndices.values, selectedCounts.values];
  const width = indices.length / counts.length;
  const counted = counts.map(
    (_, row) => indices.subarray(row * width, (row + 1) * width).filter((i) => i >= 0).length,
  );
  expect(counts).toEqual(counted);
}
