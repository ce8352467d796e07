import { ModelError, type NodeLabel } from "../errors.js";
import { formatShape } from "../format.js";
import type { Dim, Shape } from "../graph/value.js";
import { areDimsConflicting, isSameDim } from "./dim.js";

/** Row-major strides, in elements. */
export function computeStrides(shape: readonly number[]): number[] {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 2; axis >= 0; axis--) strides[axis] = strides[axis + 1] * shape[axis + 1];
  return strides;
}

/** The strides that read a tensor of `shape` as if it were broadcast to `target`. */
export function computeBroadcastStrides(shape: readonly number[], target: readonly number[]): number[] {
  const strides = computeStrides(shape).map((stride, axis) => (shape[axis] === 1 ? 0 : stride));
  return [...new Array<number>(target.length - shape.length).fill(0), ...strides];
}

/** NumPy's broadcasting. Throws `invalid-shape`, naming `node` if provided. */
export function broadcastShapes(shapes: readonly (readonly number[])[], node?: NodeLabel): number[];
export function broadcastShapes(shapes: readonly Shape[], node?: NodeLabel): Dim[];
export function broadcastShapes(shapes: readonly Shape[], node?: NodeLabel): Dim[] {
  const rank = shapes.reduce((maxRank, shape) => Math.max(maxRank, shape.length), 0);
  const result = new Array<Dim>(rank).fill(1);
  for (const shape of shapes) {
    for (const [index, dim] of shape.entries()) {
      const axis = rank - shape.length + index;
      if (dim !== 1 && result[axis] !== 1 && areDimsConflicting(dim, result[axis])) {
        throw new ModelError("invalid-shape", {
          node,
          problem: `The shapes ${shapes.map(formatShape).join(" and ")} do not broadcast.`,
        });
      }
      result[axis] = broadcastDims(result[axis], dim);
    }
  }
  return result;
}

/** Of two different symbols either may be 1, so the result is unknown. */
function broadcastDims(a: Dim, b: Dim): Dim {
  if (a === 1) return b;
  if (b === 1 || typeof a === "number") return a;
  return typeof b === "number" || isSameDim(a, b) ? b : null;
}

/** Counts a negative axis from the end. Throws `invalid-attribute` outside [−rank, rank). */
export function normalizeAxis(axis: number, rank: number, node?: NodeLabel): number {
  if (axis < -rank || axis >= rank) {
    throw new ModelError("invalid-attribute", {
      node,
      problem: `Axis ${axis} is out of range for rank ${rank}.`,
    });
  }
  return axis < 0 ? axis + rank : axis;
}
