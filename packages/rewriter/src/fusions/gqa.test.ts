import { describe, expect, it } from "vitest";
import { buildModel, createAttentionModel } from "../../test/graphs.js";
import { optimizeAndVerify } from "../../test/oracle.js";

describe("group-query-attention", () => {
  it.each([
    [4, 2],
    [3, 3],
    [4, 1],
  ])("fuses %i heads over %i KV heads, and keeps the scale", async (heads, kvHeads) => {
    const { find, operators } = await optimizeAndVerify(createAttentionModel({ heads, kvHeads }));
    const gqa = find("GroupQueryAttention");
    expect([gqa.int("num_heads"), gqa.int("kv_num_heads"), gqa.float("scale")]).toEqual([
      heads,
      kvHeads,
      Math.fround(0.3),
    ]);
    expect(operators).not.toContain("Transpose");
  });

  it.each([
    ["KV heads that are tiled, not repeated in place", /does not repeat each KV head/, { repeatAxis: 1 }],
    ["a softmax over another axis", /softmax is over axis 2/, { softmaxAxis: 2 }],
    ["weights that are also an output", /also an output/, { extraOutputs: ({ weights }) => [weights] }],
    ["a head size that ONNX Runtime rejects", /head size, 12/, { headSize: 12 }],
    ["a negative scale", /scale is -0.3/, { scale: -0.3 }],
  ])("declines %s", async (_, reason, options) => {
    const { operators, reasons } = await optimizeAndVerify(createAttentionModel(options));
    expect(operators).not.toContain("GroupQueryAttention");
    expect(reasons("group-query-attention")).toMatch(reason);
  });

  it.each([
    [1, true],
    [0, false],
  ])("takes the standard Attention with is_causal = %i: %s", async (isCausal, isFused) => {
    const model = buildModel((op, { input }) => {
      const [q, k, v] = [4, 2, 2].map((heads, i) => input(`x${i}`, ["B", heads, "S", 8]));
      return op.Attention(q, k, v, { is_causal: isCausal, softcap: 1.5 });
    }, 23);
    expect((await optimizeAndVerify(model)).find("GroupQueryAttention")?.float("softcap")).toBe(
      isFused ? 1.5 : undefined,
    );
  });
});
