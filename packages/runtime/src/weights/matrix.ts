import type { Tensor, Value } from "@longspan/ir";
import type { WeightFormat } from "@longspan/kernels-webgpu";
import { weightView } from "@longspan/rewriter";
import { getFloatStorage } from "../tensor/storage.js";

/** A constant [rows, columns], as its file holds it. A row is an output feature, or an embedding. */
export interface Matrix {
  readonly rows: number;
  readonly columns: number;
  readonly format: WeightFormat;
  readonly data: Tensor;
  readonly scales?: Tensor;
  readonly zeroPoints?: Tensor;
  /** `data` is stored as [columns, rows]. */
  readonly transposed?: boolean;
}

/** Matrices stacked along their rows, which the device holds as one. */
export interface MatrixStack {
  readonly matrices: readonly Matrix[];
  /** The first half of the rows is a gate projection, and the second half its up projection. */
  readonly gated?: boolean;
}

const DENSE_TYPES = ["float32", "float16", "bfloat16"];

export function countRows({ matrices }: MatrixStack): number {
  return matrices.reduce((sum, { rows }) => sum + rows, 0);
}

export function canStack([first, ...others]: readonly Matrix[]): boolean {
  const getLayoutKey = ({ columns, format }: Matrix): string => JSON.stringify([columns, format]);
  return others.every((other) => getLayoutKey(other) === getLayoutKey(first));
}

/** The matrix whose rows are the value's axis `rowAxis`, if the value is a constant float matrix. */
export function readDenseMatrix(value: Value, rowAxis: 0 | 1): Matrix | undefined {
  const view = weightView(value);
  if (view?.shape.length !== 2 || view.shape.includes(0) || !DENSE_TYPES.includes(view.tensor.dtype)) return;
  return {
    rows: view.shape[rowAxis],
    columns: view.shape[1 - rowAxis],
    format: { kind: "dense", type: getFloatStorage(view.tensor.dtype) },
    data: view.tensor,
    transposed: view.transposed !== (rowAxis === 1),
  };
}

/** A tensor [...outer, rows, ...inner] as a matrix, for a gather of its rows. */
export interface EmbeddingTable {
  readonly matrix: Matrix;
  readonly outer: readonly number[];
  readonly inner: readonly number[];
}

export function readDenseTable(value: Value): EmbeddingTable | undefined {
  const matrix = readDenseMatrix(value, 0);
  return matrix && { matrix, outer: [], inner: [matrix.columns] };
}
