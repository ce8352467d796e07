import type { Value } from "@longspan/ir";
import { getConstantVector } from "../engine/variables.js";

/** Elements start, start + step, … below `end` along one axis of fixed `size`. */
export interface AxisSlice {
  axis: number;
  size: number;
  start: number;
  end: number;
  step: number;
}

/** The range of its input that a single-axis Slice, or one output of a Split, selects. */
export function getAxisSlice(value: Value): AxisSlice | undefined {
  const node = value.producer;
  const shape = node?.inputs[0]?.shape;
  if (!node || !shape) return undefined;
  const resolveAxis = (axis: number): Pick<AxisSlice, "axis" | "size"> | undefined => {
    const size = shape.at(axis);
    return typeof size === "number" ? { axis: axis < 0 ? axis + shape.length : axis, size } : undefined;
  };

  if (node.operator === "Split") {
    const axisInfo = resolveAxis(node.int("axis", 0));
    const sizes = node.outputs
      .slice(0, value.index + 1)
      .map((output) => axisInfo && output.shape?.[axisInfo.axis]);
    if (!axisInfo || !sizes.every((size) => typeof size === "number")) return undefined;
    const end = sizes.reduce((sum, size) => sum + size);
    return { ...axisInfo, start: end - sizes[value.index], end, step: 1 };
  }

  const [start, end, axis, step] = [undefined, undefined, 0, 1].map((fallback, i) => {
    const operand = node.inputs[i + 1];
    const numbers = operand ? getConstantVector(operand) : [fallback];
    return numbers?.length === 1 ? numbers[0] : undefined;
  });
  const axisInfo = axis === undefined ? undefined : resolveAxis(axis);
  if (!axisInfo || start === undefined || end === undefined || !step || step < 0) return undefined;
  const clamp = (index: number): number =>
    Math.min(Math.max(index < 0 ? index + axisInfo.size : index, 0), axisInfo.size);
  return { ...axisInfo, start: clamp(start), end: clamp(end), step };
}

/** The sizes of `values`, if they are consecutive slices that partition the last axis. */
export function getPartitionSizes(values: readonly Value[]): number[] | undefined {
  const sizes: number[] = [];
  let offset = 0;
  for (const value of values) {
    const slice = getAxisSlice(value);
    const isNext = slice?.start === offset && slice.step === 1 && slice.end > offset;
    if (!isNext || slice.axis !== (value.shape?.length ?? 0) - 1) return undefined;
    sizes.push(slice.end - slice.start);
    offset = slice.end;
  }
  return offset === getAxisSlice(values[0])?.size ? sizes : undefined;
}
