import { describe, expect, it } from "vitest";
import { buildModel } from "../../test/graphs.js";
import { optimizeAndVerify } from "../../test/oracle.js";

describe("attention", () => {
  const createBiasModel = (shape, guard = (_op, weights) => weights) =>
    buildModel((op, { input }) => {
      const [q, k, v] = ["S", "T", "T"].map((length, i) => input(`x${i}`, ["B", 2, length, 8]));
      const scores = op.Div(op.MatMul(q, op.Transpose(k, { perm: [0, 1, 3, 2] })), 3);
      return op.MatMul(guard(op, op.Softmax(op.Add(scores, input("bias", shape)), { axis: -1 })), v);
    });

  it("keeps an unknown mask as the bias of MultiHeadAttention", async () => {
    const { find } = await optimizeAndVerify(createBiasModel([1, 2, "S", "T"]));
    expect(find("MultiHeadAttention").input(5).name).toBe("bias");
  });

  it("declines float16 scores that weigh float32 values", async () => {
    const model = buildModel((op, { input }) => {
      const [q, k] = ["S", "T"].map((length, i) => input(`x${i}`, ["B", 2, length, 8], "float16"));
      const scores = op.Cast(op.MatMul(q, op.Transpose(k, { perm: [0, 1, 3, 2] })), { to: "float32" });
      return op.MatMul(op.Softmax(scores, { axis: -1 }), input("v", ["B", 2, "T", 8]));
    });
    expect((await optimizeAndVerify(model)).reasons("attention")).toMatch(
      /float16.*float32|float32.*float16/,
    );
  });

  it("declines a mask that enlarges the result", async () => {
    expect((await optimizeAndVerify(createBiasModel([3, 1, 2, "S", "T"]))).reasons("attention")).toMatch(
      /not that of the scores/,
    );
  });

  it("declines to drop a guard against fully masked rows", async () => {
    const guarded = createBiasModel([1, 2, "S", "T"], (op, weights) =>
      op.Where(op.IsNaN(weights), 0, weights),
    );
    expect((await optimizeAndVerify(guarded)).reasons("attention")).toMatch(/fully masked/);
  });
});
