import { createComputedSource, Tensor, toFloat32, viewAsBytes } from "@longspan/ir";
import { type QuantizedFormat, roundUp } from "@longspan/kernels-webgpu";
import type { Matrix } from "./matrix.js";

/** The layout of a quantized weight, when its blocks do not run along its rows. */
export interface BlockMap {
  /** The scales' last axis, along which zero points are packed. */
  readonly scalesPerRow: number;
  /** An element's flat position among the values, and its block's among the scales. */
  locate(row: number, column: number): { value: number; block: number };
}

/** The weight in float32, computed as it is read. That takes more memory than the kernels' packed layouts do. */
export function dequantizeMatrix(matrix: Matrix, map: BlockMap): Matrix {
  const { rows, columns } = matrix;
  const size = 4 * rows * columns;
  let pending: ReturnType<typeof createElementReader> | undefined;
  const source = createComputedSource(size, async (offset, length) => {
    pending ??= createElementReader(matrix, map);
    const getElement = await pending;
    if (offset + length === size) pending = undefined;
    const first = Math.floor(offset / 4);
    const values = new Float32Array(Math.ceil((offset + length) / 4) - first);
    for (let i = 0; i < values.length; i++)
      values[i] = getElement(Math.floor((first + i) / columns), (first + i) % columns);
    return viewAsBytes(values).subarray(offset % 4, (offset % 4) + length);
  });
  const data = new Tensor("float32", [rows, columns], source);
  return { rows, columns, format: { kind: "dense", type: "f32" }, data };
}

/** w = (q − zero) · scale */
async function createElementReader(
  matrix: Matrix,
  { scalesPerRow, locate }: BlockMap,
): Promise<(row: number, column: number) => number> {
  const { bits, signed, packing, zeroPoints = 2 ** (bits - 1) } = matrix.format as QuantizedFormat;
  const values = await matrix.data.read();
  const scales = toFloat32(await (matrix.scales as Tensor).toHost());
  const unpackInteger = (packed: Uint8Array, index: number): number => {
    const value = (packed[Math.floor((index * bits) / 8)] >> ((index * bits) % 8)) % 2 ** bits;
    return signed && value >= 2 ** (bits - 1) ? value - 2 ** bits : value;
  };
  let zeros: ArrayLike<number> = scales.map(() => Number(zeroPoints));
  if (matrix.zeroPoints && zeroPoints === "float") {
    zeros = toFloat32(await matrix.zeroPoints.toHost());
  } else if (matrix.zeroPoints) {
    const packed = await matrix.zeroPoints.read();
    const stride = packing === "flat" ? scalesPerRow : roundUp(scalesPerRow, 8 / bits);
    zeros = scales.map((_, i) =>
      unpackInteger(packed, Math.floor(i / scalesPerRow) * stride + (i % scalesPerRow)),
    );
  }
  return (row, column) => {
    const { value, block } = locate(row, column);
    return (unpackInteger(values, value) - zeros[block]) * scales[block];
  };
}
