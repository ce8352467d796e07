// Subpatterns that several rules use.

import { anyInput, anything, either, maybe, type Pattern, type PatternOps } from "../engine/pattern.js";

/** Any Reshape. Its effect follows from the shapes on its two sides, which the rule must check. */
export function matchReshape(op: PatternOps, x: Pattern): Pattern {
  return op.Reshape(x, anyInput(), { allowzero: anything });
}

/** Any Unsqueeze, of any opset. */
export function matchUnsqueeze(op: PatternOps, x: Pattern): Pattern {
  return op.Unsqueeze(x, anyInput(), { axes: anything });
}

export function matchOptionalCast(op: PatternOps, x: Pattern): Pattern {
  return maybe(x, (inner) => op.Cast(inner, { to: anything, saturate: anything }));
}

/** Any Slice; `getAxisSlice` returns its range. */
export function matchSlice(op: PatternOps, x: Pattern): Pattern {
  return op.Slice(x, anyInput(), anyInput(), anyInput(), anyInput());
}

/** `count` slices of `x`, each a Slice or an output of one Split. */
export function matchSplitOrSlices(op: PatternOps, x: Pattern, count: number): Pattern[] {
  const attributes = { axis: anything, num_outputs: anything, split: anything };
  return op
    .Split(x, anyInput(), { ...attributes, outputs: count })
    .map((output) => either(matchSlice(op, x), output));
}

/** [B, S, heads, H] ↔ [B, heads, S, H]. */
export const SWAP_HEADS = [0, 2, 1, 3];
