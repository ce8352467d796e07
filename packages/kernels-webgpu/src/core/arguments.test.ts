import { openDevice } from "@longspan/testing/gpu";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import * as operatorExports from "../index.js";
import * as referenceExports from "../reference/index.js";

const operators = { ...operatorExports };
const references = { ...referenceExports };
let kernels: operatorExports.Kernels;
beforeAll(async () => {
  kernels = new operators.Kernels(await openDevice());
});
afterAll(() => kernels.device.destroy());

const heads = { batch: 1, tokens: 2, heads: 2, headSize: 8 };
const rotary = { channels: 8, positions: 4 };
const format = { kind: "dense", type: "f32" };
const reductionShape = { outer: 1, length: 4, inner: 1 };
const norm = { rows: 1, width: 4, epsilon: 1e-6 };
const view = { type: "f32", strides: [1] };
const indexer = {
  ...heads,
  compressRatio: 2,
  rotary: { positions: 4, width: 2 },
  state: { kind: "growing", pastLength: 2 },
};
const createWeight = () => operators.weightLayout(kernels.profile, { rows: 4, columns: 4, format });

/** Valid options of each operator, and an operand that those options do not use. */
const CASES = {
  attention: [() => ({ ...heads, kvHeads: 1, keys: 2 }), "mask"],
  groupQueryAttention: [() => ({ ...heads, kvHeads: 1, totalLength: 4 }), "cos"],
  dynamicSparseAttention: [() => ({ ...heads, kvHeads: 1, capacity: 4, maxSelected: 2 }), "auxiliaryKey"],
  rotaryEmbedding: [() => ({ ...heads, rotary }), "positionIds"],
  qsaIndexer: [() => ({ ...indexer, tokenBudget: 2 }), "mask"],
  csaIndexer: [() => ({ ...indexer, indexTopK: 2 }), "projections"],
  linear: [() => ({ weight: createWeight(), rows: 1 }), "gamma"],
  gatherRows: [() => ({ weight: createWeight(), count: 1 }), "bias"],
  rmsNorm: [() => norm, "beta"],
  layerNorm: [() => norm, "scale"],
  sample: [() => ({ vocabSize: 8 }), "bias"],
  reduce: [() => ({ ...reductionShape, reduction: "sum", type: "f32" }), "axes"],
  softmax: [() => reductionShape, "mask"],
  cumulativeSum: [() => ({ ...reductionShape, type: "f32" }), "axis"],
  map: [() => ({ operation: "Neg", shape: [4], inputs: [view], output: view }), "b"],
  batchedMatmul: [() => ({ batch: 1, rows: 1, depth: 1, columns: 1 }), "bias"],
  convertFloats: [() => ({ from: "f32", to: "f16", count: 4 }), "scale"],
  indexedCopy: [
    () => ({ direction: "gather", outer: 1, axes: [2], inner: 1, tuples: 1, indices: "shared" }),
    "updates",
  ],
};

function planProgram(name, changes = {}) {
  const options = { ...CASES[name][0](), ...changes };
  return operators[name].length === 1 ? operators[name](options) : operators[name](kernels.profile, options);
}

describe.each(Object.keys(CASES))("%s", (name) => {
  const [createOptions, unusedOperand] = CASES[name];

  test("rejects an unknown option, unless it is undefined", () => {
    expect(() => planProgram(name, { slidingWindow: 2 })).toThrow('unknown option "slidingWindow"');
    expect(planProgram(name, { slidingWindow: undefined }).launches.length).toBeGreaterThan(0);
  });

  test("rejects an operand that the options do not use", () => {
    const buffer = kernels.device.createBuffer({ size: 4096, usage: 0x80 });
    expect(() => kernels.bind(planProgram(name), { [unusedOperand]: buffer })).toThrow(
      `operand "${unusedOperand}" is not used`,
    );
  });

  const reference = references[name === "sample" ? "sampleProbabilities" : `${name}Reference`];
  if (!reference) return;
  test("has a reference that rejects both", () => {
    expect(() => reference({ ...createOptions(), slidingWindow: 2 }, {})).toThrow('"slidingWindow"');
    expect(() => reference(createOptions(), { weights: [1] })).toThrow('operand "weights" is not used');
  });
});

test.each([
  ["groupQueryAttention", { rotary: { ...rotary, theta: 1e4 } }, 'unknown option "rotary.theta"'],
  ["groupQueryAttention", { cacheType: "fp16" }, 'unknown value "fp16" for option "cacheType"'],
  ["attention", { layout: "bnsh" }, 'unknown value "bnsh" for option "layout". Expected one of: BSNH, BNSH.'],
  ["linear", { activation: { kind: "silu" } }, 'unknown value "silu" for option "activation.kind"'],
  ["rmsNorm", { beta: true }, 'unknown option "beta"'],
  ["map", { inputs: [{ ...view, start: 1 }] }, 'unknown option "inputs.start"'],
  ["sample", { adjustments: { penalty: 2 } }, 'unknown option "adjustments.penalty"'],
])("%s rejects %j", (name, changes, message) => {
  expect(() => planProgram(name, changes)).toThrow(message);
});

test("weightLayout and decodeWeight reject an unknown format option", () => {
  const options = { rows: 4, columns: 4, format: { ...format, groupSize: 32 } };
  expect(() => operators.weightLayout(kernels.profile, options)).toThrow('"format.groupSize"');
  expect(() => references.decodeWeight(options, { data: new Uint8Array(64) })).toThrow('"format.groupSize"');
});

test.each(["attention", "groupQueryAttention", "dynamicSparseAttention", "rotaryEmbedding", "linear"])(
  "%sReference rejects an operand whose option is missing",
  (name) => {
    const [createOptions, operand] = CASES[name];
    expect(() => references[`${name}Reference`](createOptions(), { [operand]: [1] })).toThrow(
      `operand "${operand}" is not used`,
    );
  },
);
