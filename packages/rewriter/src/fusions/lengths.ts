// GroupQueryAttention's seqlens_k and total_sequence_length.

import { addDims, type Dim, type GraphBuilder, isSameDim, type Value } from "@longspan/ir";
import { type Decline, decline } from "../engine/decline.js";
import type { RewriteContext } from "../engine/rule.js";

export interface Lengths {
  /** int32 [B]. */
  seqlens: Value;
  /** An int32 scalar. */
  total: Value;
}

/** The size of one axis, as an int64 scalar. */
export function buildAxisSize(op: GraphBuilder["op"], value: Value, axis: number): Value {
  return op.Gather(op.Shape(value), axis, { axis: 0 });
}

/** Computes `dim` from the graph's inputs, if it is a number, one of their sizes or the sum of two. */
export function buildDim(builder: GraphBuilder, dim: Dim): Value | undefined {
  if (typeof dim === "number") return builder.constant(dim, "int64");
  const { op, graph } = builder;
  const axes = new Map<Dim, () => Value>();
  for (const input of graph.inputs) {
    for (const [axis, size] of (input.shape ?? []).entries()) {
      if (!axes.has(size)) axes.set(size, () => buildAxisSize(op, input, axis));
    }
  }
  // A sum comes first, so that the result does not depend on the width of a mask that the graph may not read.
  for (const [left, buildLeft] of axes) {
    for (const [right, buildRight] of axes) {
      if (isSameDim(addDims(left, right), dim)) return op.Add(buildLeft(), buildRight());
    }
  }
  return dim === null ? undefined : axes.get(dim)?.();
}

/**
 * The operator can only mask the end of a sequence. Right padding needs no mask, as no earlier token attends to it,
 * so each length is the total. Left padding or a gap must fail the run, and not every provider checks `seqlens_k`.
 * All of them check the target of a Reshape, so that is −1 only if the ones of each row are a prefix, which is
 * when their count is 1 more than the index of the last. Otherwise it is below −1, which is invalid.
 */
function buildLengthsFromMask(paddingMask: Value, builder: GraphBuilder): Lengths {
  const { op } = builder;
  const mask = paddingMask.dtype === "int64" ? paddingMask : op.Cast(paddingMask, { to: "int64" });
  const total = op.Cast(buildAxisSize(op, paddingMask, 1), { to: "int32" });
  const ones = op.ReduceSum(mask, [1], { keepdims: 0 });
  const lastOne = op.ArgMax(mask, { axis: 1, keepdims: 0, select_last_index: 1 });
  const target = op.Sub(op.ReduceMin(op.Sub(ones, lastOne)), builder.constant(2, "int64"));
  const lastIndices = op.Expand(op.Sub(total, builder.constant(1, "int32")), op.Shape(ones));
  const seqlens = op.Reshape(lastIndices, target, { name: "attention_mask_must_be_right_padded" });
  return { seqlens, total };
}

/** The lengths for a batch of `batch` rows of `total` positions, which `paddingMask` may mark as padding. */
export function buildLengths(
  context: RewriteContext,
  paddingMask: Value | undefined,
  sizes: { batch: Dim; total: Dim },
): Lengths | Decline {
  if (paddingMask) return context.once(paddingMask, buildLengthsFromMask);
  // Each layer builds a copy; the copies are merged as common subexpressions.
  const { builder } = context;
  const [batch, total] = [sizes.batch, sizes.total].map((dim) => buildDim(builder, dim));
  if (!batch || !total)
    return decline`the sizes ${sizes.batch} and ${sizes.total} are not those of the inputs`;
  const { op } = builder;
  const length = op.Cast(total, { to: "int32" });
  return {
    seqlens: op.Expand(op.Sub(length, builder.constant(1, "int32")), op.Unsqueeze(batch, [0])),
    total: length,
  };
}
