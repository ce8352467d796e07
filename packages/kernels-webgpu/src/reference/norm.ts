import { checkOperandNames, checkOptionNames } from "../core/arguments.js";
import type { RmsNormOptions } from "../norm/norm.js";
import { LAYER_NORM_OPTIONS, RMS_NORM_OPTIONS } from "../norm/norm.js";

export interface NormInputs {
  readonly x: ArrayLike<number>;
  readonly gamma: ArrayLike<number>;
  readonly skip?: ArrayLike<number>;
  readonly bias?: ArrayLike<number>;
  readonly beta?: ArrayLike<number>;
}

export interface NormOutputs {
  readonly y: Float64Array;
  readonly sum: Float64Array;
}

export type NormShape = Pick<RmsNormOptions, "rows" | "width" | "epsilon">;

export function rmsNormReference(shape: NormShape, inputs: NormInputs): NormOutputs {
  checkOptionNames("rmsNormReference", shape, RMS_NORM_OPTIONS);
  checkOperandNames("rmsNormReference", inputs, { x: true, gamma: true, skip: true, bias: true });
  return normalize(shape, inputs, () => 0);
}

export function layerNormReference(shape: NormShape, inputs: NormInputs): NormOutputs {
  checkOptionNames("layerNormReference", shape, LAYER_NORM_OPTIONS);
  checkOperandNames("layerNormReference", inputs, {
    x: true,
    gamma: true,
    skip: true,
    bias: true,
    beta: true,
  });
  return normalize(shape, inputs, mean);
}

function normalize(
  { rows, width, epsilon }: NormShape,
  { x, gamma, skip = [0], bias = [0], beta = [0] }: NormInputs,
  getCenter: (row: Float64Array) => number,
): NormOutputs {
  const sum = new Float64Array(rows * width).map(
    (_, i) => x[i] + skip[i % skip.length] + bias[i % bias.length],
  );
  const y = new Float64Array(sum.length);
  for (let start = 0; start < sum.length; start += width) {
    const row = sum.subarray(start, start + width);
    const center = getCenter(row);
    const deviation = Math.sqrt(mean(row.map((value) => (value - center) ** 2)) + epsilon);
    const scaled = row.map((value, i) => ((value - center) / deviation) * gamma[i] + beta[i % beta.length]);
    y.set(scaled, start);
  }
  return { y, sum };
}

function mean(values: Float64Array): number {
  return values.reduce((a, b) => a + b) / values.length;
}
