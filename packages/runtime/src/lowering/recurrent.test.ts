import { hostTensor, toNumbers } from "@longspan/ir";
import { Random } from "@longspan/testing";
import { expect, test } from "vitest";
import { useGpu } from "../../test/gpu.js";
import {
  createRandomTensor,
  createSingleNodeModel,
  expectSameOutputs,
  runOracle,
  runSession,
} from "../../test/single-node.js";

const gpu = useGpu("baseline");

/** A model of one node, with a random float32 input for each shape. */
function createCase(operator, shapes, attributes = {}, outputs = ["y"]) {
  const random = new Random(7);
  const inputs = Object.fromEntries(
    Object.entries(shapes).map(([name, shape]) => [
      name,
      shape && createRandomTensor(random, "float32", ...shape),
    ]),
  );
  return createSingleNodeModel(operator, inputs, attributes, outputs);
}

async function expectLikeOracle(testCase) {
  expectSameOutputs(await runSession(gpu(), testCase), await runOracle(testCase), 2e-5);
}

const CONV = { input: [2, 5, 11], weight: [5, 1, 4], bias: [5], past_state: [2, 5, 3] };
const createConvCase = (shapes, attributes) =>
  createCase("com.microsoft.CausalConvWithState", { ...CONV, ...shapes }, attributes, ["y", "state"]);

test.each([
  [{}, { activation: "silu" }],
  [{ input: [2, 5, 1] }, { activation: "swish" }],
  [{ input: [2, 5, 2], bias: undefined, past_state: undefined }, {}],
  [
    { input: [2, 11, 5], past_state: [2, 6, 5] },
    { channels_last: 1, dilation: 2 },
  ],
  [{ weight: [5, 1, 1], past_state: undefined }, {}],
])("CausalConvWithState agrees with ONNX Runtime: %j %j", (shapes, attributes) =>
  expectLikeOracle(createConvCase(shapes, attributes)),
);

const ATTENTION = {
  query: [2, 9, 6],
  key: [2, 9, 6],
  value: [2, 9, 20],
  past_state: [2, 4, 3, 5],
  decay: [2, 9, 4],
  beta: [2, 9, 4],
};
const createAttentionCase = (shapes, attributes) =>
  createCase(
    "com.microsoft.LinearAttention",
    { ...ATTENTION, ...shapes },
    { q_num_heads: 2, kv_num_heads: 4, ...attributes },
    ["y", "state"],
  );

test.each([
  [{}, {}],
  [
    { past_state: undefined, key: [2, 9, 3] },
    { scale: 0.5, chunk_size: 64 },
  ],
  [{ query: [2, 9, 24], key: [2, 9, 12] }, { q_num_heads: 8 }],
  [{ decay: [2, 9, 12], beta: [2, 9, 1] }, {}],
  [{ beta: undefined }, { update_rule: "gated" }],
  [{ decay: undefined }, { update_rule: "delta" }],
  [{}, { update_rule: "linear" }],
])("LinearAttention agrees with ONNX Runtime: %j %j", (shapes, attributes) =>
  expectLikeOracle(createAttentionCase(shapes, attributes)),
);

test("LinearAttention takes widths that only the feeds determine", async () => {
  const testCase = createAttentionCase({}, {});
  testCase.model.graph.inputs[0].shape = [2, 9, "width"];
  await expectLikeOracle(testCase);
});

const GATE = { a: [2, 3, 5], dt_bias: [5], decay_scale: [5] };
const NORM = { x: [2, 3, 21], scale: [7], gate: [2, 3, 21] };

test.each([
  ["com.microsoft.LinearAttentionGate", { ...GATE, b: [2, 3, 5] }, {}, ["decay", "beta"]],
  ["com.microsoft.LinearAttentionGate", GATE, {}, ["decay"]],
  ["com.microsoft.GatedRMSNorm", NORM, {}, ["y"]],
  ["com.microsoft.GatedRMSNorm", NORM, { activation: "sigmoid", epsilon: 0.3 }, ["y"]],
  ["LpNormalization", { x: [2, 3, 37] }, {}, ["y"]],
  ["LpNormalization", { x: [2, 5, 3] }, { axis: 1, p: 1 }, ["y"]],
  ["Softplus", { x: [3, 50] }, {}, ["y"]],
])("%s agrees with ONNX Runtime: %j %j", (...parameters) => expectLikeOracle(createCase(...parameters)));

test("LpNormalization maps a zero vector to zeros", () => {
  const x = hostTensor("float32", [2, 2], [0, 0, 3, -4]);
  return expectLikeOracle(createSingleNodeModel("LpNormalization", { x }, {}, ["y"]));
});

test("Softplus keeps its relative accuracy far from 0", async () => {
  const values = [-60, -17, -5, 0, 5, 200];
  const x = hostTensor("float32", [values.length], values);
  const { y } = await runSession(gpu(), createSingleNodeModel("Softplus", { x }, {}, ["y"]));
  for (const [index, actual] of toNumbers(y).entries())
    expect(actual / Math.log1p(Math.exp(values[index]))).toBeCloseTo(1, 4);
});

test.each([
  ["state_window is 2", () => createConvCase({}, { state_window: 2 })],
  ["ndim is 2", () => createConvCase({}, { ndim: 2 })],
  ["The attribute state_length is not supported", () => createConvCase({}, { state_length: 4 })],
  ["The shape of past_state must be", () => createConvCase({ past_state: [2, 5, 4] }, {})],
  ["state_window is 1", () => createAttentionCase({}, { state_window: 1 })],
  ['beta is required for the update_rule "gated_delta"', () => createAttentionCase({ beta: undefined }, {})],
  ["key has 3 heads", () => createAttentionCase({ key: [2, 9, 9] }, {})],
  ["q_num_heads (3) must be", () => createAttentionCase({}, { q_num_heads: 3 })],
  ["The shape of decay must be", () => createAttentionCase({ decay: [2, 9, 2] }, {})],
  [
    "a multiple of the length of scale (4)",
    () => createCase("com.microsoft.GatedRMSNorm", { ...NORM, scale: [4] }),
  ],
])("an invalid node is rejected: %s", async (message, create) => {
  await expect(runSession(gpu(), create())).rejects.toThrow(message);
});
