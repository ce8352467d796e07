import { describe, expect, it } from "vitest";
import { buildModel, buildRange, buildSize, FLOAT32_LOWEST } from "../../test/graphs.js";
import { createFeeds, expectSameOutputs, optimizeAndVerify } from "../../test/oracle.js";
import { optimize } from "../optimize.js";

/** MultiHeadAttention with a 4-D mask, as older builders wrote it. `buildAttention` returns the outputs. */
function createMultiHeadModel(kvHeads, compare, buildAttention, { isSquare = false } = {}) {
  return buildModel((op, { g, input }) => {
    const [q, k, v] = [4, kvHeads, kvHeads].map((heads, i) => input(`x${i}`, ["B", "S", heads * 8]));
    const pasts = ["past_key", "past_value"].map((name) => input(name, ["B", kvHeads, "P", 8]));
    const past = buildSize(op, pasts[0], 2);
    const tokens = buildSize(op, q, 1);
    const total = op.Add(past, tokens);
    const [first, end] = isSquare ? [undefined, tokens] : [past, total];
    const visible = op[compare](
      op.Unsqueeze(buildRange(op, g, undefined, end), [0, 1, 2]),
      op.Unsqueeze(buildRange(op, g, first, end), [0, 1, 3]),
    );
    const bias = op.Where(visible, 0, g.constant(FLOAT32_LOWEST, "float32"));
    const mask = op.Tile(isSquare ? op.Expand(bias, op.Unsqueeze(total, [0])) : bias, [1, 4, 1, 1]);
    return buildAttention(op, { q, k, v, pasts, mask });
  });
}

const buildInternalCache = (op, { q, k, v, pasts, mask }) =>
  op.MultiHeadAttention(q, k, v, undefined, undefined, mask, ...pasts, { num_heads: 4, scale: 0.2 });

function buildRepeatedCache(op, { q, k, v, pasts, mask }) {
  const swapHeads = (x) => op.Transpose(x, { perm: [0, 2, 1, 3] });
  const presents = [k, v].map((x, i) =>
    op.Concat(pasts[i], swapHeads(op.Reshape(x, [0, 0, 2, 8])), { axis: 2 }),
  );
  const [keys, values] = presents.map((x) =>
    op.Reshape(
      swapHeads(op.Reshape(op.Expand(op.Unsqueeze(x, [2]), [1, 1, 2, 1, 1]), [0, 4, -1, 8])),
      [0, 0, 32],
    ),
  );
  return [
    ...op.MultiHeadAttention(q, keys, values, undefined, undefined, mask, { num_heads: 4 }),
    ...presents,
  ];
}

describe.each([
  ["multi-head-to-group-query", 4, buildInternalCache],
  ["repeated-multi-head-to-group-query", 2, buildRepeatedCache],
])("%s", (rule, kvHeads, buildAttention) => {
  it("fuses under a causal mask", async () => {
    expect(
      (await optimizeAndVerify(createMultiHeadModel(kvHeads, "LessOrEqual", buildAttention))).rules[rule],
    ).toBe(1);
  });

  it("declines under a mask that looks ahead", async () => {
    expect(
      (await optimizeAndVerify(createMultiHeadModel(kvHeads, "GreaterOrEqual", buildAttention))).reasons(
        rule,
      ),
    ).toMatch(/attend to future keys/);
  });
});

describe("a square mask that is broadcast over the past", () => {
  it.each([
    ["LessOrEqual", 1],
    ["GreaterOrEqual", undefined],
  ])("with %s keeps its outputs, for a prompt and for one token", async (compare, fusions) => {
    const original = createMultiHeadModel(2, compare, buildRepeatedCache, { isSquare: true });
    const model = original.clone();
    expect((await optimize(model)).rules["repeated-multi-head-to-group-query"]).toBe(fusions);
    await expectSameOutputs(original, model, createFeeds(original, { S: 5, P: 0 }));
    await expectSameOutputs(original, model, createFeeds(original, { S: 1, P: 4 }));
    expect((await optimize(model)).passes["widen-square-masks"] ?? 0).toBe(0);
  });

  it("becomes causal for a prompt after a past, where it could not run", async () => {
    const model = createMultiHeadModel(2, "LessOrEqual", buildRepeatedCache, { isSquare: true });
    await optimize(model);
    await expectSameOutputs(createMultiHeadModel(2, "LessOrEqual", buildRepeatedCache), model);
  });
});
