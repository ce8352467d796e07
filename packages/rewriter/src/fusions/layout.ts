// Rules that only change the data layout. The attention rules wrap their results in Transposes and Reshapes,
// which these then cancel against the exporter's.

import { type Dim, type GraphBuilder, isSameShape, mulDims, type Value } from "@longspan/ir";
import { getPartitionSizes } from "../analysis/axis-slices.js";
import { isLastAxis } from "../analysis/types.js";
import { type Decline, decline } from "../engine/decline.js";
import { anything } from "../engine/pattern.js";
import { type RewriteContext, rule } from "../engine/rule.js";
import { capture } from "../engine/variables.js";
import { matchOptionalCast, matchReshape, matchSlice, SWAP_HEADS } from "./patterns.js";

/** From this opset on, axes and split sizes are inputs, and Softmax is over one axis. */
const MIN_OPSET = 13;

export function checkOpset({ model }: RewriteContext): Decline | undefined {
  const opset = model.opsets.get("") ?? 0;
  return opset >= MIN_OPSET ? undefined : decline`the opset is ${opset}; ${MIN_OPSET} or later is required`;
}

/** [B, heads, S, H] → [B, S, heads · H]. */
export function joinHeads(op: GraphBuilder["op"], x: Value, heads: number, headSize: number): Value {
  return op.Reshape(op.Transpose(x, { perm: SWAP_HEADS }), [0, 0, heads * headSize]);
}

/** [B, S, heads · H] → [B, heads, S, H]. */
export function splitHeads(op: GraphBuilder["op"], x: Value, heads: number, headSize: number): Value {
  return op.Transpose(op.Reshape(x, [0, 0, heads, headSize]), { perm: SWAP_HEADS });
}

export const mergeTransposes = rule("merge-transposes", {
  variables: { x: capture.value, inner: capture.ints(), outer: capture.ints() },
  sharedInnerValues: "keep",
  match: (op, { x, inner, outer }) => op.Transpose(op.Transpose(x, { perm: inner }), { perm: outer }),
  rewrite(op, { x, inner, outer }) {
    if (!inner || !outer) return decline`a Transpose has no perm`;
    const perm = outer.map((axis) => inner[axis]);
    return perm.every((axis, index) => axis === index) ? x : op.Transpose(x, { perm });
  },
});

export const cancelReshapes = rule("cancel-reshapes", {
  variables: { x: capture.value },
  sharedInnerValues: "keep",
  match: (op, { x }) => matchReshape(op, matchReshape(op, x)),
  rewrite(_, { x }, { node }) {
    const { shape } = node.outputs[0];
    return isSameShape(x.shape, shape) ? x : decline`the shape goes from ${x.shape} to ${shape}`;
  },
});

/** The dynamo exporter transposes keys as a stack of matrices: [B, N, T, H] → [B · N, T, H] → … → [B, N, H, T]. */
export const unstackTranspose = rule("stacked-transpose", {
  variables: { x: capture.value, stack: capture.value },
  match: (op, { x, stack }) =>
    matchReshape(op, op.Transpose(stack.as(matchReshape(op, x)), { perm: [0, 2, 1] })),
  rewrite(op, { x, stack }, { node }) {
    const [batch, heads, rowCount, columnCount]: readonly Dim[] = x.shape?.length === 4 ? x.shape : [];
    const { shape } = node.outputs[0];
    const isStack =
      x.shape?.length === 4 && isSameShape(stack.shape, [mulDims(batch, heads), rowCount, columnCount]);
    if (!isStack || !isSameShape(shape, [batch, heads, columnCount, rowCount])) {
      return decline`the shapes ${x.shape}, ${stack.shape} and ${shape} do not just swap the last two axes`;
    }
    return op.Transpose(x, { perm: [0, 1, 3, 2] });
  },
});

/** A norm of each head does not depend on whether heads or tokens come first. */
export const removeNormTransposes = rule("head-norm-layout", {
  variables: {
    x: capture.value,
    scale: capture.value,
    norm: capture.value,
    epsilon: capture.float(1e-5),
    axis: capture.int(-1),
  },
  match(op, { x, scale, norm, epsilon, axis }) {
    const heads = matchOptionalCast(op, op.Transpose(x, { perm: SWAP_HEADS }));
    const normed = op.SimplifiedLayerNormalization(heads, scale, { epsilon, axis, stash_type: anything });
    return op.Transpose(matchOptionalCast(op, norm.as(normed)), { perm: SWAP_HEADS });
  },
  rewrite(op, { x, scale, norm, epsilon, axis }, { node }) {
    const { dtype } = node.outputs[0];
    if (!isLastAxis(axis, x) || scale.shape?.length !== 1) return decline`the norm is not over the last axis`;
    if (!dtype || !norm.dtype) return decline`the types are unknown`;
    const input = x.dtype === norm.dtype ? x : op.Cast(x, { to: norm.dtype });
    const normed = op.SimplifiedLayerNormalization(input, scale, { axis: -1, epsilon, stash_type: 1 });
    return dtype === norm.dtype ? normed : op.Cast(normed, { to: dtype });
  },
});

/** Two Slices that partition the last axis → one Split. */
export const mergeSlicesToSplit = rule("slices-to-split", {
  variables: { x: capture.value, front: capture.value, back: capture.value },
  match: (op, { x, front, back }) => [front.as(matchSlice(op, x)), back.as(matchSlice(op, x))],
  rewrite(op, { x, front, back }, context) {
    const sizes = getPartitionSizes([front, back]);
    if (!sizes) return decline`${front} and ${back} do not partition the last axis of ${x}`;
    return checkOpset(context) ?? op.Split(x, sizes, { axis: -1 });
  },
});
