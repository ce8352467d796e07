/* Symbolic propagation of the values of small integer and bool tensors, such as a Reshape's target shape. */
import { canEvaluate, evaluateNode } from "../evaluate/evaluate-node.js";
import { computeBroadcastOffsets } from "../evaluate/offsets.js";
import type { Node } from "../graph/node.js";
import type { Dim } from "../graph/value.js";
import { type ConcreteInfo, getElements, type Inputs, type TensorInfo } from "../infer/context.js";
import {
  addDims,
  divDims,
  isAtLeast,
  isGreaterThan,
  isSameDim,
  isStatic,
  maxDim,
  minDim,
  mulDims,
  subDims,
} from "../shape/dim.js";
import { elementCount, isInteger } from "../tensor/data-type.js";
import { type HostTensor, hostTensor, toNumbers } from "../tensor/host-tensor.js";

const MAX_ELEMENTS = 64;

/** These only move the elements of their first input, or for Concat of all. */
const DATA_MOVEMENT_OPS = [
  "Concat",
  "Expand",
  "Flatten",
  "Gather",
  "Identity",
  "Reshape",
  "Slice",
  "Split",
  "Squeeze",
  "Tile",
  "Transpose",
  "Unsqueeze",
];

const toBooleanDim = (isTrue: boolean, isFalse: boolean): Dim => (isTrue || isFalse ? Number(isTrue) : null);

const ELEMENTWISE = new Map<string, (...operands: Dim[]) => Dim>(
  Object.entries<(...operands: Dim[]) => Dim>({
    Add: addDims,
    Sub: subDims,
    Mul: mulDims,
    Div: (a, b) =>
      typeof a === "number" && typeof b === "number" && b !== 0 ? Math.trunc(a / b) : divDims(a, b),
    Neg: (x) => subDims(0, x),
    Abs: (x) => maxDim(x, subDims(0, x)),
    Max: (...operands) => operands.reduce(maxDim),
    Min: (...operands) => operands.reduce(minDim),
    Not: (x) => subDims(1, x),
    And: mulDims,
    Equal: (a, b) => toBooleanDim(isSameDim(a, b), isGreaterThan(a, b) || isGreaterThan(b, a)),
    Greater: (a, b) => toBooleanDim(isGreaterThan(a, b), isAtLeast(b, a)),
    GreaterOrEqual: (a, b) => toBooleanDim(isAtLeast(a, b), isGreaterThan(b, a)),
    Less: (a, b) => toBooleanDim(isGreaterThan(b, a), isAtLeast(a, b)),
    LessOrEqual: (a, b) => toBooleanDim(isAtLeast(b, a), isGreaterThan(a, b)),
    Where: (condition, a, b) => (condition === null ? null : [b, a][condition as number]),
  }),
);

/** Whether a tensor has a size and dtype for which its elements are propagated. */
export function isTracked(info: TensorInfo | undefined): info is ConcreteInfo {
  return isSmall(info) && (isInteger(info.dtype) || info.dtype === "bool");
}

/** The elements of each output of a valid node, where any of them is known. */
export function inferElements(
  node: Node,
  inputs: Inputs,
  outputs: readonly TensorInfo[],
): (readonly Dim[] | undefined)[] {
  if (outputs[0].elements) return [outputs[0].elements];
  if (!outputs.every(isTracked) || !inputs.every((input) => !input || isSmall(input)) || !canEvaluate(node))
    return [];
  const operands = inputs.map(
    (input) =>
      input && {
        ...input,
        elements: getElements(input) ?? new Array<Dim>(elementCount(input.shape)).fill(null),
      },
  );
  const hosts = operands.map(toHostTensor);
  if (hosts.every((host, index) => host || !inputs[index])) return evaluateNode(node, hosts).map(toNumbers);
  if (DATA_MOVEMENT_OPS.includes(node.opType)) return inferMovedElements(node, operands, hosts);
  return [
    computeElements(
      node,
      operands.filter((operand) => operand !== undefined),
      outputs[0],
    ),
  ];
}

type Operand = ConcreteInfo & { elements: readonly Dim[] };

function isSmall(info: TensorInfo | undefined): info is ConcreteInfo {
  return info?.dtype !== undefined && isStatic(info.shape) && elementCount(info.shape) <= MAX_ELEMENTS;
}

function toHostTensor(operand: Operand | undefined): HostTensor | undefined {
  if (operand?.data) return operand as HostTensor;
  return operand && isStatic(operand.elements)
    ? hostTensor(operand.dtype, operand.shape, operand.elements)
    : undefined;
}

/** Runs the operator on the elements' positions in a pool, and looks the results up. */
function inferMovedElements(node: Node, operands: Inputs<Operand>, hosts: Inputs<HostTensor>): Dim[][] {
  const pool: Dim[] = [];
  const positions = operands.map((operand, index) => {
    if (!operand || (index > 0 && node.opType !== "Concat")) return hosts[index];
    return hostTensor(
      "int32",
      operand.shape,
      operand.elements.map((element) => pool.push(element) - 1),
    );
  });
  if (positions.some((position, index) => operands[index] && !position)) return [];
  return evaluateNode(node, positions).map((output) => toNumbers(output).map((position) => pool[position]));
}

function computeElements(
  node: Node,
  operands: Operand[],
  { dtype, shape }: ConcreteInfo,
): readonly Dim[] | undefined {
  const [first] = operands;
  const count = elementCount(shape);
  switch (node.opType) {
    case "Cast":
    case "CastLike":
      return dtype === "int64" || dtype === "int32" ? first.elements : undefined;
    case "Range":
      return Array.from({ length: count }, (_, i) =>
        addDims(first.elements[0], mulDims(i, operands[2].elements[0])),
      );
    case "ReduceProd":
      return count === 1 ? [first.elements.reduce(mulDims, 1)] : undefined;
    case "ReduceSum":
      return count === 1 ? [first.elements.reduce(addDims, 0)] : undefined;
  }
  const apply = ELEMENTWISE.get(node.opType);
  if (!apply || operands.length > MAX_ELEMENTS) return undefined;
  const offsets = operands.map((operand) => computeBroadcastOffsets(operand.shape, shape));
  return Array.from({ length: count }, (_, i) =>
    apply(...operands.map(({ elements }, k) => elements[offsets[k][i]])),
  );
}
