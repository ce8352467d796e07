import type { Node } from "../graph/node.js";
import type { Dim, Shape } from "../graph/value.js";
import {
  addDims,
  ceilDivDim,
  isAtLeast,
  isGreaterThan,
  isStatic,
  maxDim,
  minDim,
  subDims,
} from "../shape/dim.js";
import {
  type ConcreteInfo,
  createUnknownDims,
  InferenceContext,
  type InferenceRule,
  type Inputs,
} from "./context.js";

/** Along one axis, a Slice takes the elements `start + i · step` for i < `length`. */
export interface SliceRange<D extends Dim = number> {
  start: D;
  step: D;
  length: D;
}

/** Exporters write "to the end" as the largest int32 or int64. */
const UNBOUNDED = 2 ** 31 - 1;

/** A range for every axis of a Slice's input, with negative and excessive bounds resolved. */
export function sliceRanges(node: Node, inputs: Inputs<ConcreteInfo>): SliceRange[] {
  const context = new InferenceContext(node, inputs);
  const ranges = inferSymbolicRanges(context, context.shape(0) ?? []);
  const isKnown = ranges?.every(({ start, step, length }) => isStatic([start, step, length]));
  return context.requireKnown(isKnown ? (ranges as SliceRange[]) : undefined, "The bounds");
}

export const inferSlice: InferenceRule = (context) => {
  const shape = context.shape(0);
  const lengths =
    shape &&
    (inferSymbolicRanges(context, shape)?.map((range) => range.length) ?? createUnknownDims(shape.length));
  return [{ dtype: context.dtype(0), shape: lengths }];
};

function inferSymbolicRanges(context: InferenceContext, shape: Shape): SliceRange<Dim>[] | undefined {
  const [starts, ends] = [context.readVector(1), context.readVector(2)];
  const axes = context.has(3) ? context.readVector(3) : starts?.map((_, axis) => axis);
  const steps = context.has(4) ? context.readVector(4) : starts?.map(() => 1);
  if (!starts || !ends || !steps || !isStatic(axes)) return undefined;
  if ([ends, axes, steps].some((list) => list.length !== starts.length)) {
    context.fail("invalid-shape", "starts, ends, axes and steps must have the same length.");
  }
  if (steps.includes(0)) context.fail("invalid-input", "A step must not be 0.");
  const ranges = shape.map((length): SliceRange<Dim> => ({ start: 0, step: 1, length }));
  for (const [i, axis] of context.normalizeAxes(axes, shape.length).entries()) {
    ranges[axis] = resolveRange(shape[axis], starts[i], ends[i], steps[i]);
  }
  return ranges;
}

function resolveRange(size: Dim, first: Dim, last: Dim, step: Dim): SliceRange<Dim> {
  if (typeof step !== "number") return { start: null, step, length: null };
  const max = step > 0 ? size : subDims(size, 1);
  const start = clampBound(first, size, 0, max);
  const end = clampBound(last, size, step > 0 ? 0 : -1, max);
  const span = step > 0 ? subDims(end, start) : subDims(start, end);
  const length = maxDim(0, ceilDivDim(span, Math.abs(step)));
  return { start: length === 0 ? 0 : start, step: isAtLeast(1, length) ? 1 : step, length };
}

function clampBound(bound: Dim, size: Dim, min: Dim, max: Dim): Dim {
  if (typeof size !== "number" && typeof bound === "number" && Math.abs(bound) >= UNBOUNDED) {
    return bound > 0 ? max : min;
  }
  if (isAtLeast(bound, 0)) return minDim(bound, max);
  return isGreaterThan(0, bound) ? minDim(maxDim(min, addDims(bound, size)), max) : null;
}
