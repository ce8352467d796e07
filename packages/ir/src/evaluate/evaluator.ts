import type { Node } from "../graph/node.js";
import type { ConcreteInfo } from "../infer/context.js";
import { elementCount, getBitWidth, isFloat } from "../tensor/data-type.js";
import { type HostTensor, hostTensor, viewAsNumbers } from "../tensor/host-tensor.js";

/** A validated node with its inputs, of which optional ones may be missing, and the types of its outputs. */
export interface Evaluation {
  node: Node;
  inputs: readonly HostTensor[];
  output: ConcreteInfo;
  outputs: readonly ConcreteInfo[];
}

export type Evaluator = (evaluation: Evaluation) => HostTensor | HostTensor[];

export type HostKernel = (
  result: { [index: number]: number; length: number },
  ...operands: ArrayLike<number>[]
) => void;

/** Runs a kernel in float64 and rounds the result once. */
export function computeInFloat64(
  output: ConcreteInfo,
  operands: readonly HostTensor[],
  kernel: HostKernel,
): HostTensor {
  const result = new Float64Array(elementCount(output.shape));
  kernel(result, ...operands.map(viewAsNumbers));
  return hostTensor(output.dtype, output.shape, result);
}

/**
 * As `computeInFloat64`, but integers past 2⁵³ are recomputed with BigInts. So the kernel may only use operators
 * that both number types have, and may not mix its operands with literals, except to compare them.
 */
export function computeExactly(
  output: ConcreteInfo,
  operands: readonly HostTensor[],
  kernel: HostKernel,
): HostTensor {
  if (isFloat(output.dtype) || operands.some(({ dtype }) => isFloat(dtype)))
    return computeInFloat64(output, operands, kernel);
  const result = new Float64Array(elementCount(output.shape));
  const numbers = operands.map(viewAsNumbers);
  kernel(result, ...numbers);
  if ([result, ...numbers].every(isExact)) return hostTensor(output.dtype, output.shape, result);

  const exact = new Array(result.length).fill(0n);
  const bigIntOperands = operands.map(({ data }) => Array.from<number | bigint, bigint>(data, BigInt));
  kernel(exact, ...(bigIntOperands as unknown as number[][]));
  const bits = output.dtype === "bool" ? 65 : getBitWidth(output.dtype);
  return hostTensor(
    output.dtype,
    output.shape,
    exact.map((value) => BigInt.asIntN(bits, BigInt(value))),
  );
}

function isExact(values: ArrayLike<number>): boolean {
  for (let i = 0; i < values.length; i++) if (Math.abs(values[i]) > Number.MAX_SAFE_INTEGER) return false;
  return true;
}

export const add = (a: number, b: number): number => a + b;
export const multiply = (a: number, b: number): number => a * b;
/** Propagates NaN, as in ONNX. */
export const maximum = (a: number, b: number): number => (a > b || Number.isNaN(a) ? a : b);
export const minimum = (a: number, b: number): number => (a < b || Number.isNaN(a) ? a : b);
