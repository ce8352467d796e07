/* Operators that select or rearrange elements. */

import { formatShape } from "../format.js";
import type { Node } from "../graph/node.js";
import type { Dim, Shape } from "../graph/value.js";
import type { OpName } from "../schema/op-table.js";
import { addDims, areDimsConflicting, divDims, isGreaterThan, isStatic, mulDims } from "../shape/dim.js";
import {
  type ConcreteInfo,
  createUnknownDims,
  InferenceContext,
  type InferenceRule,
  type Inputs,
} from "./context.js";
import { readShapeInput } from "./reshaping.js";
import { inferSlice } from "./slice.js";

/** Output axis i of a Transpose is input axis `perm[i]`. */
export function transposePerm(node: Node, inputs: Inputs): number[] {
  const context = new InferenceContext(node, inputs);
  const axes = [...context.requireKnown(context.shape(0), "The rank").keys()];
  const perm = node.ints("perm", axes.toReversed());
  if (perm.length !== axes.length || !axes.every((axis) => perm.includes(axis))) {
    context.fail("invalid-attribute", `perm [${perm}] is not a permutation of ${axes.length} axes.`);
  }
  return perm;
}

/** The axis of a Split, and the length of each output along it. */
export function splitSizes(
  node: Node,
  inputs: Inputs<ConcreteInfo>,
): { axis: number; sizes: readonly number[] } {
  const context = new InferenceContext(node, inputs);
  const { axis, lengths } = inferSplitLengths(context, context.shape(0) ?? []);
  return { axis, sizes: context.requireKnown(isStatic(lengths) ? lengths : undefined, "The sizes") };
}

function inferSplitLengths(
  context: InferenceContext,
  shape: Shape,
): { axis: number; lengths: readonly Dim[] } {
  const { node } = context;
  const axis = context.readAxis(shape.length, 0);
  const [size, count] = [shape[axis], node.outputs.length];
  const requestedLengths = context.has(1)
    ? (context.elements(1) ?? node.outputs.map(() => null))
    : context.readInputOrAttribute("split");
  let lengths = requestedLengths ?? node.outputs.map(() => divDims(size, count));
  if (!requestedLengths && typeof size === "number") {
    // With num_outputs the last output may be shorter.
    const chunk = Math.ceil(size / count);
    const last = node.attributes.has("num_outputs") ? size - chunk * (count - 1) : chunk;
    lengths = node.outputs.map((_, index) => (index < count - 1 ? chunk : last));
  }
  const isNegative = lengths.some((length) => typeof length === "number" && length < 0);
  const isMiscounted = lengths.length !== count || node.int("num_outputs", count) !== count;
  if (isNegative || isMiscounted || areDimsConflicting(lengths.reduce(addDims, 0), size)) {
    context.fail(
      "invalid-shape",
      `Axis ${axis} of ${formatShape(shape)} does not split into ${count} outputs of ${formatShape(lengths)}.`,
    );
  }
  return { axis, lengths };
}

/** The shape of `data` with one axis replaced by the shape of input 1. */
export function inferGatherShape(context: InferenceContext, data: Shape, axis: number): Shape | undefined {
  context.requireType(1, "int64", "int32");
  const indices = context.shape(1);
  return indices && data.toSpliced(axis, 1, ...indices);
}

/** The shape of what the tuples in input 1 select from input 0. */
function inferGatherNdShape(context: InferenceContext, batchDims: number): Shape | undefined {
  context.requireType(1, "int64", "int32");
  const [data, indices] = [
    context.requireMinRank(0, batchDims + 1),
    context.requireMinRank(1, batchDims + 1),
  ];
  const depth = indices?.at(-1);
  if (!data || !indices || typeof depth !== "number") return undefined;
  if (
    batchDims + depth > data.length ||
    data.slice(0, batchDims).some((dim, axis) => areDimsConflicting(dim, indices[axis]))
  ) {
    context.rejectShape(1, `one that indexes ${formatShape(data)}`);
  }
  return [...indices.slice(0, -1), ...data.slice(batchDims + depth)];
}

export const MOVEMENT_RULES = {
  Slice: inferSlice,
  Concat(context) {
    const dtype = context.requireSameType();
    const rank = context.inputs.find((input) => input?.shape)?.shape?.length;
    if (rank === undefined) return [{ dtype }];
    const axis = context.readAxis(rank);
    let shape = createUnknownDims(rank);
    let length: Dim = 0;
    for (const index of context.inputs.keys()) {
      shape = context.requireShape(index, shape.with(axis, null));
      length = addDims(length, shape[axis]);
    }
    return [{ dtype, shape: shape.with(axis, length) }];
  },
  Gather(context) {
    const data = context.shape(0);
    return [
      {
        dtype: context.dtype(0),
        shape: data && inferGatherShape(context, data, context.readAxis(data.length, 0)),
      },
    ];
  },
  GatherElements(context) {
    context.requireType(1, "int64", "int32");
    const data = context.requireMinRank(0, 1);
    const shape = data ? context.requireShape(1, createUnknownDims(data.length)) : context.shape(1);
    if (data) {
      const axis = context.readAxis(data.length, 0);
      if (shape?.some((dim, index) => index !== axis && isGreaterThan(dim, data[index]))) {
        context.rejectShape(1, `within ${formatShape(data)}, except on axis ${axis}`);
      }
    }
    return [{ dtype: context.dtype(0), shape }];
  },
  GatherND: (context) => [
    { dtype: context.dtype(0), shape: inferGatherNdShape(context, context.readCount("batch_dims", 0, 0)) },
  ],
  ScatterND(context) {
    context.readChoice("reduction", ["none", "add", "mul", "max", "min", "mean"]);
    const updates = inferGatherNdShape(context, 0);
    if (updates) context.requireShape(2, updates);
    return [{ dtype: context.requireSameType([0, 2]), shape: context.shape(0) }];
  },
  Split(context) {
    const [dtype, shape] = [context.dtype(0), context.shape(0)];
    context.requireType(1, "int64");
    if (!shape) return context.node.outputs.map(() => ({ dtype }));
    const { axis, lengths } = inferSplitLengths(context, shape);
    return lengths.map((length) => ({ dtype, shape: shape.with(axis, length) }));
  },
  Tile(context) {
    const [shape, repeats] = [context.shape(0), readShapeInput(context, 1)];
    context.requireShape(1, [shape?.length ?? null]);
    return [
      { dtype: context.dtype(0), shape: shape?.map((dim, axis) => mulDims(dim, repeats?.[axis] ?? null)) },
    ];
  },
  Transpose(context) {
    const shape = context.shape(0);
    return [
      {
        dtype: context.dtype(0),
        shape: shape && transposePerm(context.node, context.inputs).map((axis) => shape[axis]),
      },
    ];
  },
  Trilu(context) {
    context.readFlag("upper", 1);
    context.requireType(1, "int64");
    context.readScalar(1);
    return [{ dtype: context.dtype(0), shape: context.requireMinRank(0, 2) }];
  },
} satisfies Partial<Record<OpName, InferenceRule>>;
