// A column's rounding error reaches the output multiplied by its input channel, so its importance is that channel's
// mean square. Here it is always relative to the median channel's.

import { type Tensor, toFloat32 } from "@longspan/ir";
import { readHostRows } from "./matrix.js";

/** The rows from which a matrix's column norms are estimated. They are the last, where a packed QKV has V. */
const SAMPLE_ROW_COUNT = 256;

/** No channel is ignored, however small it is in the calibration text. */
const MIN_IMPORTANCE = 1e-3;

export function normalizeImportance(meanSquares: Float32Array): Float32Array {
  return divideByMedian(meanSquares).map((value) => Math.max(value, MIN_IMPORTANCE));
}

/**
 * Estimates importance with no data, for the projections of a norm's output. Training shrinks the weights that meet
 * large activations, above all in V and the up projection, so an unusually small column marks an outlier channel:
 * importance[k] = (median column norm / norm of column k)⁴ · |gamma[k]|, from the matrix in which it is smallest.
 * The exponents were tuned on SmolLM2-135M-Instruct, where the channels of most importance have norms of 0.06 to 0.2.
 */
export async function estimateImportance(matrices: readonly Tensor[], gamma: Tensor): Promise<Float32Array> {
  const norms: Float32Array[] = [];
  for (const matrix of matrices) norms.push(divideByMedian(await measureColumnNorms(matrix)));
  const relativeGammas = divideByMedian(toFloat32(await gamma.toHost()).map(Math.abs));
  return normalizeImportance(
    relativeGammas.map((relativeGamma, column) => {
      const minNorm = Math.min(...norms.map((columns) => columns[column]));
      return clamp(1 / minNorm, 1 / 4, 16) ** 4 * clamp(relativeGamma, 1 / 16, 16);
    }),
  );
}

/**
 * The factors by which to multiply columns and divide their inputs, as in AWQ (arXiv:2306.00978). A larger factor
 * gives its column finer steps, and the rest of the block coarser ones. On SmolLM2-135M-Instruct the error is
 * lowest for exponents from 0.15 to 0.2. The lower limit bounds the growth of float16 activations.
 */
export function computeColumnFactors(importance: Float32Array): Float32Array {
  return importance.map((value) => clamp(value ** (3 / 16), 1 / 2, 16));
}

async function measureColumnNorms(matrix: Tensor): Promise<Float32Array> {
  const [height, width] = matrix.shape;
  const rowCount = Math.min(height, SAMPLE_ROW_COUNT);
  const rows = toFloat32(await readHostRows(matrix, height - rowCount, rowCount));
  const sums = new Float32Array(width);
  for (let start = 0; start < rows.length; start += width) {
    for (let column = 0; column < width; column++)
      sums[column] += rows[start + column] * rows[start + column];
  }
  return sums.map(Math.sqrt);
}

/** All ones if the median is 0. */
function divideByMedian(values: Float32Array): Float32Array {
  const median = values.toSorted()[values.length >> 1];
  return values.map((value) => (median > 0 ? value / median : 1));
}

function clamp(value: number, min: number, max: number): number {
  return Math.min(Math.max(value, min), max);
}
