import { computeBroadcastStrides } from "../shape/layout.js";
import { elementCount } from "../tensor/data-type.js";

/** For each position of `shape` in row-major order, `base` plus the sum of index · stride. */
export function computeStridedOffsets(
  shape: readonly number[],
  strides: readonly number[],
  base = 0,
): Uint32Array {
  const offsets = new Uint32Array(elementCount(shape));
  if (offsets.length === 0) return offsets;
  offsets[0] = base;
  let filledCount = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const [end, stride] = [filledCount * shape[axis], strides[axis]];
    for (let i = filledCount; i < end; i++) offsets[i] = offsets[i - filledCount] + stride;
    filledCount = end;
  }
  return offsets;
}

/** The source offset of each element of `target` in a tensor of `shape` that is broadcast to it. */
export function computeBroadcastOffsets(shape: readonly number[], target: readonly number[]): Uint32Array {
  return computeStridedOffsets(target, computeBroadcastStrides(shape, target));
}

/** A shape seen as (outer, size, inner) around one axis. */
export function splitShapeAtAxis(
  shape: readonly number[],
  axis: number,
): { outer: number; size: number; inner: number } {
  return {
    outer: elementCount(shape.slice(0, axis)),
    size: shape[axis],
    inner: elementCount(shape.slice(axis + 1)),
  };
}
