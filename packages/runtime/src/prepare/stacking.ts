import { concatSources, sliceRanges, Tensor, type Value } from "@longspan/ir";
import { weightView } from "@longspan/rewriter";
import { getOutputWidth, type Linear } from "../lowering/linear-node.js";
import { canStack } from "../weights/matrix.js";
import { getFusibleLinear, getFusibleProducer, isProjection, skipFloatCasts } from "./linear-edit.js";

/** A value that `useCount` inputs read, all of which the caller is about to replace. */
export interface ReplacedValue {
  readonly value: Value;
  readonly useCount: number;
}

export interface StackedProjection {
  readonly linear: Linear;
  readonly widths: readonly number[];
}

/** One projection whose output is the concatenation of `segments`: projections of one input, or slices of one projection. */
export function stackProjections(segments: readonly ReplacedValue[]): StackedProjection | undefined {
  return joinSiblings(segments) ?? joinSlices(segments);
}

function joinSiblings(segments: readonly ReplacedValue[]): StackedProjection | undefined {
  const linears = segments.map(({ value, useCount }) => getFusibleLinear(value, useCount));
  if (!linears.every(isProjection)) return undefined;
  const [{ x }] = linears;
  const matrices = linears.flatMap(({ weight }) => weight.matrices);
  if (
    !canStack(matrices) ||
    linears.some((linear) => skipFloatCasts(linear.x) !== skipFloatCasts(x) || linear.norm)
  )
    return;
  const widths = linears.map(getOutputWidth);
  if (!linears.some(({ bias }) => bias)) return { linear: { x, weight: { matrices } }, widths };

  const biases = linears.map(({ bias }) => weightView(bias)?.tensor);
  const dtype = biases[0]?.dtype;
  if (!dtype || !biases.every((bias): bias is Tensor => bias?.dtype === dtype)) return undefined;
  const length = widths.reduce((sum, width) => sum + width);
  const joined = new Tensor(dtype, [length], concatSources(biases.map(({ source }) => source)));
  return { linear: { x, weight: { matrices }, bias: x.graph?.addInitializer("bias", joined) }, widths };
}

function joinSlices(segments: readonly ReplacedValue[]): StackedProjection | undefined {
  const slices = segments.map(matchSlice);
  const sourceValue = slices[0]?.sourceValue;
  let end = 0;
  const widths: number[] = [];
  for (const slice of slices) {
    if (!slice || slice.sourceValue !== sourceValue || slice.start !== end) return undefined;
    widths.push(slice.width);
    end += slice.width;
  }
  const sliceNodes = new Set(segments.map(({ value }) => skipFloatCasts(value).producer));
  const linear = getFusibleLinear(sourceValue, sliceNodes.size);
  return isProjection(linear) && getOutputWidth(linear) === end ? { linear, widths } : undefined;
}

/** The source and range of a Split or Slice output, if it slices only the last axis. */
function matchSlice({
  value,
  useCount,
}: ReplacedValue): { sourceValue: Value; start: number; width: number } | undefined {
  const node = getFusibleProducer(value, useCount);
  if (node?.operator !== "Split" && node?.operator !== "Slice") return undefined;
  const sourceValue = node.input(0);
  const slice = skipFloatCasts(value);
  const [width, sourceWidth] = [slice.shape?.at(-1), sourceValue.shape?.at(-1)];
  if (
    !sourceValue.shape ||
    typeof width !== "number" ||
    typeof sourceWidth !== "number" ||
    width === sourceWidth
  )
    return;
  if (node.operator === "Split") {
    const earlier = node.outputs.slice(0, slice.index).map(({ shape }) => Number(shape?.at(-1)));
    return { sourceValue, width, start: earlier.reduce((sum, size) => sum + size, 0) };
  }
  const bounds = node.inputs.slice(1).map((input) => input?.constant);
  if (bounds[0]?.data.length !== 1 || bounds.some((bound, index) => node.inputs[index + 1] && !bound)) return;
  const shape = [...sourceValue.shape.slice(1).map(() => 1), sourceWidth];
  const last = sliceRanges(node, [{ dtype: "float32", shape }, ...bounds]).at(-1);
  return last?.step === 1 ? { sourceValue, width, start: last.start } : undefined;
}
