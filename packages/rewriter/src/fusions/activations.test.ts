import { expect, it } from "vitest";
import { buildModel } from "../../test/graphs.js";
import { optimizeAndVerify } from "../../test/oracle.js";

const silu = (op, x, alpha) => op.Mul(op.Sigmoid(op.Mul(x, alpha)), x);
const erfGelu = (op, x, root) => op.Mul(op.Mul(0.5, x), op.Add(1, op.Erf(op.Div(x, root))));
const tanhGelu = (op, x, cubic) =>
  op.Mul(x, op.Mul(0.5, op.Add(op.Tanh(op.Mul(0.7978845608, op.Add(op.Mul(cubic, op.Pow(x, 3)), x))), 1)));

const createActivationModel = (build, constant) =>
  buildModel((op, tools) => build(op, tools.input("x", ["S", 6]), constant(tools)));

it.each([
  ["QuickGelu", silu, 1],
  ["QuickGelu", silu, 1.702],
  ["Gelu", erfGelu, Math.SQRT2],
  ["FastGelu", tanhGelu, 0.044715],
])("fuses %s", async (opType, build, constant) => {
  expect((await optimizeAndVerify(createActivationModel(build, () => constant))).operators).toEqual([opType]);
});

it.each([
  ["silu", /not a constant scalar/, silu, ({ weight }) => weight([2, 1, 1])],
  ["erf-gelu", /not the constant 1.414/, erfGelu, () => 1.4],
  ["tanh-gelu", /not the constant 0.044715/, tanhGelu, () => 0.045],
])("%s declines another constant", async (rule, reason, build, constant) => {
  const { rules, reasons } = await optimizeAndVerify(createActivationModel(build, constant));
  expect(rules).toEqual({});
  expect(reasons(rule)).toMatch(reason);
});

it("leaves a gate that is the sigmoid of something else", async () => {
  const model = buildModel((op, { input }) => op.Mul(input("x", [4]), op.Sigmoid(input("y", [4]))));
  expect((await optimizeAndVerify(model)).rules).toEqual({});
});
