import { describe, expect, it } from "vitest";
import { buildCausalMask, createAttentionModel } from "../../test/graphs.js";
import { createFeeds, expectSameOutputs, optimizeAndVerify } from "../../test/oracle.js";

const buildWindowMask = (op, { q, k, int }, window) => op.Greater(k, op.Sub(q, int(window)));

describe("a mask that is equivalent to a causal window is recognized in any decomposition", () => {
  it.each([
    ["k <= q", -1, buildCausalMask],
    ["not (q < k)", -1, (op, { q, k, padding }) => op.And(padding, op.Not(op.Less(q, k)))],
    ["k < q or k = q", -1, (op, { q, k, padding }) => op.And(op.Or(op.Less(k, q), op.Equal(k, q)), padding)],
    ["no padding term", -1, (op, { q, k }) => op.GreaterOrEqual(q, k)],
    ["k > q - 3", 3, (op, t) => op.And(buildCausalMask(op, t), buildWindowMask(op, t, 3))],
    ["q - k <= 3", 4, (op, t) => op.And(buildCausalMask(op, t), op.LessOrEqual(op.Sub(t.q, t.k), t.int(3)))],
    [
      "two windows",
      2,
      (op, t) => op.And(op.And(buildCausalMask(op, t), buildWindowMask(op, t, 5)), buildWindowMask(op, t, 2)),
    ],
    ["only the token itself", 1, (op, { q, k }) => op.Equal(q, k)],
    [
      "a window that no sample would reach",
      262144,
      (op, t) => op.And(buildCausalMask(op, t), buildWindowMask(op, t, 262144)),
    ],
  ])("%s", async (_, window, visible) => {
    const original = createAttentionModel({ visible });
    const { model, find } = await optimizeAndVerify(original);
    expect(find("GroupQueryAttention").int("local_window_size")).toBe(window);
    for (const sizes of [
      { B: 3, S: 1, P: 6 },
      { B: 2, S: 7, P: 0 },
    ]) {
      await expectSameOutputs(original, model, createFeeds(original, sizes));
    }
  });
});

describe("any other mask is declined, with a reason", () => {
  it.each([
    [
      "bidirectional",
      /attend to future keys/,
      { visible: (op, t) => op.And(op.Or(op.Less(t.k, t.q), op.GreaterOrEqual(t.k, t.q)), t.padding) },
    ],
    [
      "one token of look-ahead",
      /attend to future keys/,
      { visible: (op, t) => op.LessOrEqual(t.k, op.Add(t.q, t.int(1))) },
    ],
    [
      "look-ahead only at a large distance",
      /attend to future keys/,
      { visible: (op, t) => op.Or(buildCausalMask(op, t), op.Greater(t.k, op.Add(t.q, t.int(5000)))) },
    ],
    ["masked diagonal", /key at distance 0,/, { visible: (op, t) => op.Less(t.k, t.q) }],
    [
      "no offset by the past length",
      /key at distance 0,/,
      { visible: (op, t) => op.LessOrEqual(t.k, op.Sub(t.q, t.past)) },
    ],
    [
      "a gap at a large distance",
      /key at distance 5001,/,
      { visible: (op, t) => op.And(buildCausalMask(op, t), op.Not(op.Equal(op.Sub(t.q, t.k), t.int(5000)))) },
    ],
    [
      "a window with sink tokens",
      /key at distance 3,/,
      {
        visible: (op, t) =>
          op.And(buildCausalMask(op, t), op.Or(buildWindowMask(op, t, 3), op.Less(t.k, t.int(2)))),
      },
    ],
    [
      "a prefix that is bidirectional",
      /attend to future keys/,
      { visible: (op, t) => op.Or(buildCausalMask(op, t), op.Less(t.k, t.int(6))) },
    ],
    [
      "chunks",
      /depends on Range/,
      {
        visible: (op, t) =>
          op.And(buildCausalMask(op, t), op.Equal(op.Div(t.k, t.int(4)), op.Div(t.q, t.int(4)))),
      },
    ],
    [
      "inverted padding",
      /key at distance 0,/,
      { visible: (op, t) => op.And(op.LessOrEqual(t.k, t.q), op.Not(t.padding)) },
    ],
    [
      "ALiBi",
      /depends on Range/,
      { bias: (op, mask, t) => op.Add(mask, op.Mul(op.Cast(op.Sub(t.k, t.q), { to: "float32" }), 0.5)) },
    ],
    ["a small finite penalty", /attend to future keys/, { bias: (op, mask) => op.Max(mask, -5) }],
  ])("%s", async (_, reason, options) => {
    const { operators, reasons } = await optimizeAndVerify(createAttentionModel(options));
    expect(operators).not.toContain("GroupQueryAttention");
    expect(reasons("group-query-attention")).toMatch(reason);
  });
});
