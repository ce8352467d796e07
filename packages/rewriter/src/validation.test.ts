import { encodeModel } from "@longspan/ir";
import { openDevice } from "@longspan/testing/gpu";
import { createOracleSession } from "@longspan/testing/oracle";
import { expect, it } from "vitest";
import { buildModel, createAttentionModel } from "../test/graphs.js";
import { createFeeds, createOrtTensor, optimizeAndVerify } from "../test/oracle.js";
import { capture, optimize, rule } from "./index.js";

const createNegation = () => buildModel((op, { input }) => op.Exp(op.Neg(input("x", [2, 3]))));

it.each([
  ["is invalid", (op, x) => op.MatMul(x, x), /invalid.*MatMul/],
  ["has another type", (op, x) => op.Cast(x, { to: "float16" }), /float16\[2,3\].*float32\[2,3\]/],
  ["has another shape", (op, x) => op.Transpose(x), /float32\[3,2\].*float32\[2,3\]/],
])("declines a replacement that %s", async (_, replace, reason) => {
  const wrongRule = rule("wrong", {
    variables: { x: capture.value },
    match: (op, { x }) => op.Neg(x),
    rewrite: (op, { x }) => replace(op, x),
  });
  const { operators, reasons } = await optimizeAndVerify(createNegation(), { rules: [wrongRule] });
  expect(operators).toEqual(["Neg", "Exp"]);
  expect(reasons("wrong")).toMatch(reason);
});

it("throws if a pass leaves an invalid node", async () => {
  const run = ({ graph }) => {
    graph.inputs[0].dtype = "bool";
    return 1;
  };
  await expect(optimize(createNegation(), { passes: [{ name: "wrong", run }] })).rejects.toMatchObject({
    code: "invalid-type",
    message: expect.stringContaining("Neg"),
  });
});

it.each(["cpu", "webgpu"])(
  "left padding or a gap fails the run on ONNX Runtime's %s provider",
  async (provider) => {
    (await openDevice()).destroy(); // Selects the driver that ONNX Runtime then uses.
    const { model } = await optimizeAndVerify(createAttentionModel());
    const session = await createOracleSession(await encodeModel(model), provider);
    const feeds = createFeeds(model, { B: 2, S: 4, P: 0 });
    const run = (secondRow) =>
      session.run(
        { ...feeds, attention_mask: createOrtTensor("int64", [2, 4], [1, 1, 1, 1, ...secondRow]) },
        { logSeverityLevel: 4 },
      );
    try {
      expect((await run([1, 1, 0, 0])).out0.dims).toEqual([2, 4, 64]);
      for (const row of [
        [0, 1, 1, 1],
        [1, 0, 1, 1],
      ])
        await expect(run(row)).rejects.toThrow("right_padded");
    } finally {
      await session.release();
    }
  },
);
