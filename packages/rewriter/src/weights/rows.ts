// Tensors that are read or computed a few rows at a time.

import { concatBytes, createComputedSource, type DataType, getByteLength, Tensor } from "@longspan/ir";

/** The maximum number of elements in one chunk. */
export const CHUNK_ELEMENTS = 2 ** 21;

/** Returns the bytes of `rowCount` rows from `firstRow`. */
export type RowReader = (firstRow: number, rowCount: number) => Promise<Uint8Array>;

export function getRowByteLength({ dtype, shape }: Pick<Tensor, "dtype" | "shape">): number {
  return getByteLength(dtype, shape.slice(1));
}

export function readRows(tensor: Tensor, firstRow: number, rowCount: number): Promise<Uint8Array> {
  return tensor.read(firstRow * getRowByteLength(tensor), rowCount * getRowByteLength(tensor));
}

/** `rowCost` is the number of elements that one row is computed from; it bounds the rows in one call of `read`. */
export function createLazyRowTensor(
  dtype: DataType,
  shape: readonly number[],
  rowCost: number,
  read: RowReader,
): Tensor {
  const rowBytes = getRowByteLength({ dtype, shape });
  const step = Math.ceil(CHUNK_ELEMENTS / rowCost);
  const source = createComputedSource(shape[0] * rowBytes, async (offset, length) => {
    const firstRow = Math.floor(offset / rowBytes);
    const end = Math.ceil((offset + length) / rowBytes);
    const chunks: Uint8Array[] = [];
    for (let row = firstRow; row < end; row += step) chunks.push(await read(row, Math.min(step, end - row)));
    const start = offset - firstRow * rowBytes;
    return concatBytes(chunks).subarray(start, start + length);
  });
  return new Tensor(dtype, shape, source);
}
