/* Operators that make or change a shape without moving elements. */

import { formatShape } from "../format.js";
import type { Dim, Shape } from "../graph/value.js";
import type { OpName } from "../schema/op-table.js";
import {
  areDimsConflicting,
  ceilDivDim,
  divDims,
  isGreaterThan,
  isStatic,
  maxDim,
  multiplyAllDims,
  subDims,
} from "../shape/dim.js";
import { broadcastShapes } from "../shape/layout.js";
import { createUnknownDims, type InferenceContext, type InferenceRule } from "./context.js";

/** A vector of sizes. */
export function readShapeInput(context: InferenceContext, index: number): Shape | undefined {
  const shape = context.readVector(index);
  if (shape?.some((dim) => isGreaterThan(0, dim)))
    context.fail("invalid-shape", `${context.name(index)} has a negative entry: ${formatShape(shape)}.`);
  return shape;
}

function inferReshape(context: InferenceContext, target: Shape): Shape {
  const source = context.shape(0);
  const rejectTarget = (): never =>
    context.fail(
      "invalid-shape",
      `${source ? formatShape(source) : "The input"} cannot be reshaped to ${formatShape(target)}.`,
    );
  const copiesZero = !context.readFlag("allowzero");
  const isCopied = (axis: number): boolean => copiesZero && target[axis] === 0;
  const inferredAxis = target.indexOf(-1);
  const isInvalid = (dim: Dim, axis: number): boolean =>
    (isGreaterThan(0, dim) && axis !== inferredAxis) ||
    (isCopied(axis) && axis >= (source?.length ?? Infinity));
  if (target.some(isInvalid)) rejectTarget();
  const shape = target.map((dim, axis) => (isCopied(axis) ? (source?.[axis] ?? null) : dim));
  if (inferredAxis < 0) {
    if (source && areDimsConflicting(multiplyAllDims(source), multiplyAllDims(shape))) rejectTarget();
    return shape;
  }
  // Copied dimensions cancel even when they are unknown.
  const total = source ? multiplyAllDims(source.filter((_, axis) => !isCopied(axis))) : null;
  const rest = multiplyAllDims(shape.filter((_, axis) => axis !== inferredAxis && !isCopied(axis)));
  shape[inferredAxis] = divDims(total, rest);
  if (shape[inferredAxis] === null && isStatic([total, rest])) rejectTarget();
  return shape;
}

function inferRangeLength(context: InferenceContext): Dim {
  const [start, limit, delta] = [0, 1, 2].map((index) => context.readScalar(index));
  if (delta === 0) context.fail("invalid-input", "delta must not be 0.");
  if (typeof delta !== "number") return null;
  const span = delta > 0 ? subDims(limit, start) : subDims(start, limit);
  return maxDim(0, ceilDivDim(span, Math.abs(delta)));
}

export const RESHAPING_RULES = {
  Constant({ node }) {
    const tensor = node.constantTensor;
    return [{ dtype: tensor?.dtype, shape: tensor?.shape }];
  },
  ConstantOfShape(context) {
    const value = context.node.attributes.has("value") ? context.node.tensor("value") : undefined;
    if (value?.shape.some((dim) => dim !== 1))
      context.fail("invalid-attribute", "value must have one element.");
    return [{ dtype: value?.dtype ?? "float32", shape: readShapeInput(context, 0) }];
  },
  Expand(context) {
    const [shape, target] = [context.shape(0), readShapeInput(context, 1)];
    return [
      { dtype: context.dtype(0), shape: shape && target && broadcastShapes([shape, target], context.node) },
    ];
  },
  Flatten(context) {
    const shape = context.shape(0);
    if (!shape) return [{ dtype: context.dtype(0), shape: [null, null] }];
    const axis =
      context.node.int("axis", 1) === shape.length ? shape.length : context.readAxis(shape.length, 1);
    return [
      { dtype: context.dtype(0), shape: [shape.slice(0, axis), shape.slice(axis)].map(multiplyAllDims) },
    ];
  },
  Range: (context) => [{ dtype: context.requireSameType(), shape: [inferRangeLength(context)] }],
  Reshape(context) {
    const target = context.readVector(1);
    return [{ dtype: context.dtype(0), shape: target && inferReshape(context, target) }];
  },
  Shape(context) {
    const elements = context.shape(0)?.slice(context.node.int("start", 0), context.node.int("end", Infinity));
    return [{ dtype: "int64", shape: [elements?.length ?? null], elements }];
  },
  Size: (context) => [{ dtype: "int64", shape: [], elements: [multiplyAllDims(context.shape(0) ?? [null])] }],
  Squeeze(context) {
    const [dtype, shape, requestedAxes] = [
      context.dtype(0),
      context.shape(0),
      context.readInputOrAttribute("axes"),
    ];
    if (!shape || requestedAxes === null) return [{ dtype }];
    if (!requestedAxes?.length)
      return [{ dtype, shape: isStatic(shape) ? shape.filter((dim) => dim !== 1) : undefined }];
    const axes = context.normalizeAxes(requestedAxes, shape.length);
    if (axes.some((axis) => areDimsConflicting(shape[axis], 1)))
      context.rejectShape(0, `1 along the axes [${axes}]`);
    return [{ dtype, shape: shape.filter((_, axis) => !axes.includes(axis)) }];
  },
  Unsqueeze(context) {
    const [dtype, shape, requestedAxes] = [
      context.dtype(0),
      context.shape(0),
      context.readInputOrAttribute("axes"),
    ];
    if (requestedAxes === undefined) context.require([1], "to specify the new axes");
    if (!shape || !requestedAxes) return [{ dtype }];
    const result = createUnknownDims(shape.length + requestedAxes.length);
    const axes = context.normalizeAxes(requestedAxes, result.length);
    let next = 0;
    return [{ dtype, shape: result.map((_, axis) => (axes.includes(axis) ? 1 : shape[next++])) }];
  },
} satisfies Partial<Record<OpName, InferenceRule>>;
