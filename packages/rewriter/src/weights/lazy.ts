// Transposed and stacked tensors, which are computed from their sources when read.

import {
  concatBytes,
  concatSources,
  getBitWidth,
  getByteLength,
  hostTensorFromBytes,
  Tensor,
  viewAsBytes,
} from "@longspan/ir";
import { CHUNK_ELEMENTS, createLazyRowTensor, readRows } from "./rows.js";

/** The maximum bytes of a transposed matrix in memory. Each column block costs one pass over the source. */
const COLUMN_BLOCK_BYTES = 2 ** 27;

/** The transpose of a matrix of 16-bit or 32-bit elements. Reading it in order is cheapest. */
export function transposeMatrix(matrix: Tensor): Tensor {
  const [height, width] = matrix.shape;
  const rowBytes = getByteLength(matrix.dtype, [height]);
  let block: { first: number; end: number; bytes: Promise<Uint8Array> } | undefined;
  return createLazyRowTensor(matrix.dtype, [width, height], height, async (first, count) => {
    if (!block || first < block.first || first + count > block.end) {
      const end = Math.min(width, first + Math.max(count, Math.floor(COLUMN_BLOCK_BYTES / rowBytes)));
      block = { first, end, bytes: readColumns(matrix, first, end) };
    }
    const { bytes, first: blockStart } = block;
    if (first + count === width) block = undefined;
    return (await bytes).subarray((first - blockStart) * rowBytes, (first - blockStart + count) * rowBytes);
  });
}

/** Columns `first` to `end`, each as a row. */
async function readColumns(matrix: Tensor, first: number, end: number): Promise<Uint8Array> {
  const [height, width] = matrix.shape;
  const is32Bit = getBitWidth(matrix.dtype) === 32;
  const columns = new (is32Bit ? Uint32Array : Uint16Array)((end - first) * height);
  const step = Math.min(64, Math.ceil(CHUNK_ELEMENTS / width));
  for (let firstRow = 0; firstRow < height; firstRow += step) {
    const count = Math.min(step, height - firstRow);
    const bytes = await readRows(matrix, firstRow, count);
    const rows = hostTensorFromBytes(is32Bit ? "uint32" : "uint16", [count, width], bytes)
      .data as Uint32Array;
    for (let column = first; column < end; column++) {
      const start = (column - first) * height + firstRow;
      for (let row = 0; row < count; row++) columns[start + row] = rows[row * width + column];
    }
  }
  return viewAsBytes(columns);
}

/** Joins tensors along axis 0. */
export function stackRows(tensors: readonly Tensor[]): Tensor {
  const height = tensors.reduce((sum, tensor) => sum + tensor.shape[0], 0);
  const { dtype, shape } = tensors[0];
  return new Tensor(dtype, shape.with(0, height), concatSources(tensors.map((tensor) => tensor.source)));
}

/** Joins matrices along axis 1. */
export function stackColumns(tensors: readonly Tensor[]): Tensor {
  const { dtype, shape } = tensors[0];
  const width = tensors.reduce((sum, tensor) => sum + tensor.shape[1], 0);
  return createLazyRowTensor(dtype, [shape[0], width], width, async (first, count) => {
    const chunks = await Promise.all(tensors.map((tensor) => readRows(tensor, first, count)));
    const rows = Array.from({ length: count }, (_, row) =>
      chunks.map((chunk) => chunk.subarray((row * chunk.length) / count, ((row + 1) * chunk.length) / count)),
    );
    return concatBytes(rows.flat());
  });
}
