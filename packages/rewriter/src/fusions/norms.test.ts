import { describe, expect, it } from "vitest";
import { buildModel } from "../../test/graphs.js";
import { optimizeAndVerify } from "../../test/oracle.js";

function createRmsNormModel({
  axes = [-1],
  keepdims = 1,
  power = 2,
  scaleShape = [8],
  epsilon = undefined,
  isRmsOutput = false,
} = {}) {
  return buildModel((op, { input, weight }) => {
    const x = input("x", [8, 8, 8]);
    const mean = op.ReduceMean(op.Pow(x, power), axes, { keepdims });
    const rms = op.Sqrt(op.Add(epsilon?.(op, weight) ?? 0.25, mean));
    const y = op.Mul(weight(scaleShape), op.Div(x, rms));
    return isRmsOutput ? [y, rms] : y;
  });
}

describe("rms-norm", () => {
  it("fuses, and captures epsilon", async () => {
    const { operators, find } = await optimizeAndVerify(createRmsNormModel());
    expect([operators, find("SimplifiedLayerNormalization").float("epsilon")]).toEqual([
      ["SimplifiedLayerNormalization"],
      0.25,
    ]);
  });

  it.each([
    ["another axis", /over axes \[1\]/, { axes: [1] }],
    ["two axes", /over axes \[1, 2\]/, { axes: [1, 2] }],
    ["a mean that drops its axis", /keepdims = 0/, { keepdims: 0 }],
    ["another power", /not the constant 2/, { power: 4 }],
    ["a scale along another axis", /does not span/, { scaleShape: [8, 1] }],
    ["a scale that enlarges the result", /does not span/, { scaleShape: [2, 1, 1, 8] }],
    [
      "an epsilon for each channel",
      /not a constant scalar/,
      { epsilon: (op, weight) => op.Abs(weight([8])) },
    ],
    ["an inner value that is also an output", /also an output/, { isRmsOutput: true }],
  ])("declines %s", async (_, reason, options) => {
    const { rules, reasons } = await optimizeAndVerify(createRmsNormModel(options));
    expect(rules).toEqual({});
    expect(reasons("rms-norm")).toMatch(reason);
  });
});

it("standard-rms-norm declines a norm over two axes", async () => {
  const model = buildModel(
    (op, { input, weight }) => op.RMSNormalization(input("x", [2, 3, 8]), weight([3, 8]), { axis: 1 }),
    23,
  );
  expect((await optimizeAndVerify(model)).reasons("standard-rms-norm")).toMatch(/starts at axis 1/);
});

describe.each([
  ["skip-rms-norm", "SimplifiedLayerNormalization", 1],
  ["skip-layer-norm", "LayerNormalization", 2],
])("%s", (rule, opType, weightCount) => {
  function createSkipNormModel({ skipShape = ["B", "S", 8], axis = -1, readsSumFirst = false } = {}) {
    return buildModel((op, { input, weight }) => {
      const sum = op.Add(input("x", ["B", "S", 8]), input("skip", skipShape));
      const early = readsSumFirst ? [op.Relu(op.Neg(sum))] : [];
      const weights = Array.from({ length: weightCount }, () => weight([8]));
      return [op[opType](sum, ...weights, { axis, epsilon: 0.5 }), ...early];
    });
  }

  it("fuses, and omits a sum that nothing reads", async () => {
    const { model } = await optimizeAndVerify(createSkipNormModel());
    expect(model.graph.nodes.map((node) => [node.opType, node.outputs.length])).toEqual([
      [`Skip${opType}`, 1],
    ]);
  });

  it("moves the earlier readers of the sum behind the fused node", async () => {
    expect((await optimizeAndVerify(createSkipNormModel({ readsSumFirst: true }))).operators).toEqual([
      `Skip${opType}`,
      "Neg",
      "Relu",
    ]);
  });

  it.each([
    ["a skip that enlarges the result", /both must be/, { skipShape: [3, 1, 1, 8] }],
    ["a skip that is broadcast", /both must be/, { skipShape: [8] }],
    ["another axis", /starts at axis 1/, { axis: 1 }],
  ])("declines %s", async (_, reason, options) => {
    expect((await optimizeAndVerify(createSkipNormModel(options))).reasons(rule)).toMatch(reason);
  });
});
