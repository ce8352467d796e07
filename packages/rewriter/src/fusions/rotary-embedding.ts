// Rules that widen what a RotaryEmbedding covers.

import { type GraphBuilder, isSameShape, type Value } from "@longspan/ir";
import { getPartitionSizes } from "../analysis/axis-slices.js";
import { isLastAxis } from "../analysis/types.js";
import { type Decline, decline } from "../engine/decline.js";
import { absentOr, anything, type Pattern, type PatternOps } from "../engine/pattern.js";
import { type Bindings, rule, type Variables } from "../engine/rule.js";
import { capture } from "../engine/variables.js";
import { joinHeads } from "./layout.js";
import { matchReshape, matchSplitOrSlices, SWAP_HEADS } from "./patterns.js";

export const embeddingVariables = {
  positionIds: capture.value,
  cos: capture.value,
  sin: capture.value,
  interleaved: capture.int(0),
};

/** A RotaryEmbedding of `x`. The width of the tables determines the rotary dimension. */
export function matchRotaryEmbedding(
  op: PatternOps,
  x: Pattern,
  v: Variables<typeof embeddingVariables>,
): Pattern {
  return op.MsRotaryEmbedding(x, v.positionIds, v.cos, v.sin, {
    interleaved: v.interleaved,
    num_heads: anything,
    rotary_embedding_dim: anything,
    is_packed_batching: absentOr(0),
  });
}

export function buildRotaryEmbedding(
  op: GraphBuilder["op"],
  x: Value,
  heads: number,
  b: Bindings<typeof embeddingVariables>,
): Value | Decline {
  const pairCount = b.cos.shape?.[1];
  if (typeof pairCount !== "number") return decline`the width of ${b.cos} is not fixed`;
  const attributes = { interleaved: b.interleaved, num_heads: heads, rotary_embedding_dim: 2 * pairCount };
  return op.MsRotaryEmbedding(x, b.positionIds, b.cos, b.sin, attributes);
}

/** Concat(RotaryEmbedding(x[..., :R]), x[..., R:]) → RotaryEmbedding of the first R channels. */
export const fusePartialRotary = rule("partial-rotary", {
  variables: {
    ...embeddingVariables,
    x: capture.value,
    rotated: capture.value,
    passThrough: capture.value,
    axis: capture.int(0),
  },
  match(op, v) {
    const [front, back] = matchSplitOrSlices(op, v.x, 2);
    return op.Concat(matchRotaryEmbedding(op, v.rotated.as(front), v), v.passThrough.as(back), {
      axis: v.axis,
    });
  },
  rewrite(op, b) {
    const heads = b.x.shape?.length === 4 ? b.x.shape[1] : undefined;
    if (
      typeof heads !== "number" ||
      !isLastAxis(b.axis, b.x) ||
      !getPartitionSizes([b.rotated, b.passThrough])
    ) {
      return decline`${b.rotated} and ${b.passThrough} are not the front and the rest of each head of ${b.x}`;
    }
    return buildRotaryEmbedding(op, b.x, heads, b);
  },
});

/** Rotates [B, S, heads · H] instead of [B, heads, S, H], so that the Transposes around it can cancel. */
export const removeRotaryTransposes = rule("rotary-layout", {
  variables: { ...embeddingVariables, x: capture.value },
  match: (op, v) => matchReshape(op, op.Transpose(matchRotaryEmbedding(op, v.x, v), { perm: SWAP_HEADS })),
  rewrite(op, b, { node }) {
    const [batch, heads, tokens, headSize] = b.x.shape ?? [];
    const { shape } = node.outputs[0];
    if (
      typeof heads !== "number" ||
      typeof headSize !== "number" ||
      !isSameShape(shape, [batch, tokens, heads * headSize])
    ) {
      return decline`the shape ${shape} does not join the heads of ${b.x.shape}`;
    }
    return buildRotaryEmbedding(op, joinHeads(op, b.x, heads, headSize), heads, b);
  },
});
