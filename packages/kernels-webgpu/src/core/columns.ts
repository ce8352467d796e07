import type { Schema } from "./arguments.js";
import { KernelError } from "./error.js";
import { sliceOperand } from "./floats.js";
import type { ShaderModule } from "./shader-module.js";

/** An input that is part of a wider operand: the columns from `offset` on, of rows with `rowStride` values. */
export interface ColumnRange {
  readonly offset: number;
  readonly rowStride: number;
}

export const COLUMN_RANGE: Schema<ColumnRange> = { offset: true, rowStride: true };

/** Defines `load_OPERAND(row, column)` for an f32 input [rowCount, width]. Without `range` it is the entire operand. */
export function bindColumns<Operand extends string>(
  operand: Operand,
  [rowCount, width]: readonly [number, number],
  { offset, rowStride }: ColumnRange = { offset: 0, rowStride: width },
): ShaderModule<Operand> {
  if (!Number.isInteger(offset) || !Number.isInteger(rowStride) || offset < 0 || offset + width > rowStride) {
    throw new KernelError(
      "invalid-argument",
      `The ${width} columns of "${operand}" from offset ${offset} do not fit a rowStride of ${rowStride}.`,
    );
  }
  return {
    read: { [operand]: ["f32", sliceOperand(operand, rowCount * rowStride)] },
    uniforms: { u32: { [`${operand}_offset`]: offset, [`${operand}_stride`]: rowStride } },
    source: /* wgsl */ `
      fn load_${operand}(row: u32, column: u32) -> f32 {
        return ${operand}[row * u.${operand}_stride + u.${operand}_offset + column];
      }`,
  };
}
