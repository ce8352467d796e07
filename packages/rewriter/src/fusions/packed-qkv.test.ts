import { describe, expect, it } from "vitest";
import { createAttentionModel, END } from "../../test/graphs.js";
import { optimizeAndVerify } from "../../test/oracle.js";

describe("packed QKV", () => {
  const slices =
    (order) =>
    (op, { input }) => {
      const qkv = input("qkv", ["B", "S", 128]);
      return order.map(([start, end]) => op.Slice(qkv, [start], [end], [2]));
    };
  const projections =
    (biased) =>
    (op, { input, weight }, widths) => {
      const x = input("x", ["B", "S", 12]);
      return widths.map((width, i) => {
        const projection = op.MatMul(x, weight([12, width]));
        return biased[i] ? op.Add(projection, weight(biased[i] === "scalar" ? [1] : [width])) : projection;
      });
    };

  it("passes on a projection that Q, K and V are sliced from, with the attributes", async () => {
    const { find } = await optimizeAndVerify(
      createAttentionModel({
        project: slices([
          [0, 64],
          [64, 96],
          [96, END],
        ]),
      }),
    );
    expect(
      find("GroupQueryAttention")
        .inputs.slice(0, 3)
        .map((input) => input?.name),
    ).toEqual(["qkv", undefined, undefined]);
  });

  it("declines slices in another order", async () => {
    const { reasons } = await optimizeAndVerify(
      createAttentionModel({
        project: slices([
          [0, 64],
          [96, END],
          [64, 96],
        ]),
      }),
    );
    expect(reasons("packed-qkv")).toMatch(/in that order/);
  });

  it("joins three weights and their biases only with repackWeights", async () => {
    const model = createAttentionModel({ project: projections([true, true, true]) });
    expect((await optimizeAndVerify(model, { repackWeights: true })).find("MatMul").input(1).shape).toEqual([
      12, 128,
    ]);
    expect((await optimizeAndVerify(model)).rules).not.toHaveProperty("packed-qkv-weights");
  });

  it.each([
    ["a missing bias", /bias of the same width/, { project: projections([true, false, true]) }],
    ["a bias that is broadcast", /bias of the same width/, { project: projections([true, "scalar", true]) }],
    [
      "a projection that is also an output",
      /also an output/,
      { project: projections([]), extraOutputs: ({ flat }) => [flat[1]] },
    ],
  ])("declines %s", async (_, reason, options) => {
    expect(
      (await optimizeAndVerify(createAttentionModel(options), { repackWeights: true })).reasons(
        "packed-qkv-weights",
      ),
    ).toMatch(reason);
  });
});
