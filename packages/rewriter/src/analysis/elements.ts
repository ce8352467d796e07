// Traces one element of a tensor back through the graph. Its index is symbolic, so what is found holds for every
// element that the symbols can stand for, at every size: this is how masks and rotary tables are analyzed.

import {
  addDims,
  type Dim,
  divDims,
  isAtLeast,
  isInteger,
  isSameDim,
  isSameShape,
  isStatic,
  mulDims,
  type Node,
  normalizeAxis,
  type Shape,
  subDims,
  type Value,
  viewAsNumbers,
} from "@longspan/ir";
import { getConstantVector } from "../engine/variables.js";
import { getAxisSlice } from "./axis-slices.js";

export type Index = readonly Dim[];

export interface TensorElement {
  readonly value: Value;
  readonly index: Index;
}

/** The maximum number of nodes visited by one tracer. Shared subexpressions are visited again, so it needs a bound. */
const MAX_STEPS = 1000;

/** The element of an operand that broadcasting pairs with `index` of the node's result. */
export function broadcastElement(node: Node, inputIndex: number, index: Index): TensorElement | undefined {
  const value = node.inputs[inputIndex];
  const [from, to] = [value?.shape, node.outputs[0].shape];
  if (!value || !from || !to || from.length > to.length) return undefined;
  const rankDifference = to.length - from.length;
  const isCompatible = from.every((dim, axis) => dim === 1 || isSameDim(dim, to[rankDifference + axis]));
  return isCompatible
    ? { value, index: from.map((dim, axis) => (dim === 1 ? 0 : index[rankDifference + axis])) }
    : undefined;
}

function flattenIndex(index: Index, shape: Shape): Dim {
  return index.reduce((offset, position, axis) => addDims(mulDims(offset, shape[axis]), position), 0);
}

/** The number at an element of a constant that is in memory. */
export function getConstantElement({ value, index }: TensorElement): number | undefined {
  const host = value.constant;
  const offset = host && flattenIndex(index, host.shape);
  return host && typeof offset === "number" ? viewAsNumbers(host)[offset] : undefined;
}

/** Traces elements whose indices are polynomials in the symbols of `extents`. */
export class ElementTracer {
  /** Each index symbol with its exclusive upper bound. */
  readonly #extents: ReadonlyMap<string, Dim>;
  #stepCount = 0;

  constructor(extents: Record<string, Dim>) {
    this.#extents = new Map(Object.entries(extents));
  }

  /** Counts a step; false once there have been too many. */
  step(): boolean {
    return ++this.#stepCount <= MAX_STEPS;
  }

  /** The source of `element`, traced back through data movement operators. */
  traceSource(element: TensorElement): TensorElement {
    let current = element;
    while (current.value.producer && this.step()) {
      const source = this.#findSource(current.value.producer, current);
      if (!source || source.index.includes(null)) break;
      current = source;
    }
    return current;
  }

  /** The element as a polynomial in sizes and index symbols; null if it is not one. */
  evaluateInteger(element: TensorElement | undefined): Dim {
    if (!element || !this.step()) return null;
    const { value, index } = this.traceSource(element);
    const node = value.producer;
    const offset = value.elements && value.shape && flattenIndex(index, value.shape);
    if (typeof offset === "number") return value.elements?.[offset] ?? null;
    if (!node) {
      const constant = getConstantElement({ value, index });
      return constant !== undefined && Number.isSafeInteger(constant) ? constant : null;
    }
    const evaluateOperand = (inputIndex: number): Dim =>
      this.evaluateInteger(broadcastElement(node, inputIndex, index));
    switch (node.operator) {
      case "Range":
        return addDims(evaluateOperand(0), mulDims(index[0], evaluateOperand(2)));
      case "Add":
        return addDims(evaluateOperand(0), evaluateOperand(1));
      case "Sub":
        return subDims(evaluateOperand(0), evaluateOperand(1));
      case "Mul":
        return mulDims(evaluateOperand(0), evaluateOperand(1));
      case "Neg":
        return subDims(0, evaluateOperand(0));
      case "Cast":
        return canRepresentPositions(value) && canRepresentPositions(node.input(0))
          ? evaluateOperand(0)
          : null;
      default:
        return null;
    }
  }

  #findSource(node: Node, { value: output, index }: TensorElement): TensorElement | undefined {
    const value = node.inputs[0];
    const shape = value?.shape;
    if (!value || !shape || !output.shape) return undefined;
    const withIndex = (source: Index | undefined): TensorElement | undefined =>
      source && { value, index: source };
    switch (node.operator) {
      case "Identity":
      case "Expand":
      case "Tile":
        return broadcastElement(node, 0, index);
      case "Reshape":
      case "Flatten":
      case "Squeeze":
      case "Unsqueeze":
        return withIndex(this.#reshapeIndex(index, output.shape, shape));
      case "Transpose": {
        const perm = node.ints("perm", [...shape.keys()].toReversed());
        return withIndex(shape.map((_, axis) => index[perm.indexOf(axis)]));
      }
      case "Slice":
      case "Split":
        return withIndex(getSliceSourceIndex(output, node, index));
      case "Concat":
        return getConcatSegments(node, index).find(
          ({ localIndex, size }) => isStatic([localIndex, size]) && isInside(localIndex, size),
        )?.element;
      case "Gather": {
        const axis = normalizeAxis(node.int("axis", 0), shape.length, node);
        const rank = index.length - shape.length + 1;
        const gatheredIndex = this.#readIndex({
          value: node.input(1),
          index: index.slice(axis, axis + rank),
        });
        return withIndex(index.toSpliced(axis, rank, gatheredIndex));
      }
      case "GatherND": {
        const tuple =
          node.int("batch_dims", 0) === 0 ? this.#readIndexTuple(node.input(1), index) : undefined;
        return withIndex(tuple && [...tuple.entries, ...index.slice(tuple.rank)]);
      }
      case "ScatterND":
        return this.#isOverwrittenInPlace(node, index) ? { value: node.input(2), index } : undefined;
      default:
        return undefined;
    }
  }

  /** An index that is read from a tensor. One that might be negative would count from the end. */
  #readIndex(element: TensorElement): Dim {
    const gatheredIndex = this.evaluateInteger(element);
    return isAtLeast(gatheredIndex, 0) ? gatheredIndex : null;
  }

  /** The tuple that GatherND or ScatterND has in `indices` for the leading `rank` axes of `index`. */
  #readIndexTuple(indices: Value, index: Index): { entries: Index; rank: number } | undefined {
    const depth = indices.shape?.at(-1);
    if (!indices.shape || typeof depth !== "number") return undefined;
    const rank = indices.shape.length - 1;
    const readEntry = (component: number): Dim =>
      this.#readIndex({ value: indices, index: [...index.slice(0, rank), component] });
    return { entries: Array.from({ length: depth }, (_, component) => readEntry(component)), rank };
  }

  /** `data[...] = updates`, as an assignment to a full slice is exported. */
  #isOverwrittenInPlace(node: Node, index: Index): boolean {
    if (node.string("reduction", "none") !== "none" || !isSameShape(node.input(0).shape, node.input(2).shape))
      return false;
    const tuple = this.#readIndexTuple(node.input(1), index);
    return tuple !== undefined && isSameShape(tuple.entries, index.slice(0, tuple.rank));
  }

  /** The index in shape `to` of the element that has `index` in shape `from`. */
  #reshapeIndex(index: Index, from: Shape, to: Shape): Index {
    const getNonUnitAxes = (shape: Shape): number[] => [...shape.keys()].filter((axis) => shape[axis] !== 1);
    const [sources, targets] = [getNonUnitAxes(from), getNonUnitAxes(to)];
    const result: Dim[] = to.map(() => 0);
    while (targets.length > 0 && sources.length > 0 && isSameDim(from[sources[0]], to[targets[0]])) {
      result[targets.shift() as number] = index[sources.shift() as number];
    }
    let offset = flattenIndex(
      sources.map((axis) => index[axis]),
      sources.map((axis) => from[axis]),
    );
    for (const axis of targets.toReversed()) {
      result[axis] = axis === targets[0] ? offset : this.#computeRemainder(offset, to[axis]);
      offset = divDims(subDims(offset, result[axis]), to[axis]);
    }
    return result;
  }

  /** offset mod size, where both are numbers, or where it is an index symbol that stays below `size`. */
  #computeRemainder(offset: Dim, size: Dim): Dim {
    if (typeof offset === "number" && typeof size === "number") return offset % size;
    const symbols = [...this.#extents]
      .filter(([, extent]) => isSameDim(extent, size))
      .map(([symbol]) => symbol);
    return [0, ...symbols].find((candidate) => divDims(subDims(offset, candidate), size) !== null) ?? null;
  }
}

/** Types that hold any position exactly. */
function canRepresentPositions({ dtype }: Value): boolean {
  return (
    dtype === "float32" ||
    dtype === "float64" ||
    (dtype !== undefined && isInteger(dtype) && /32|64/.test(dtype))
  );
}

function isInside(position: Dim, size: Dim): boolean {
  return isAtLeast(position, 0) && isAtLeast(size, addDims(position, 1));
}

/** For each input of a Concat: the element that `index` would be, its position along the axis, and the size there. */
export function getConcatSegments(
  node: Node,
  index: Index,
): { element: TensorElement; localIndex: Dim; size: Dim }[] {
  const axis = normalizeAxis(node.int("axis"), index.length, node);
  let start: Dim = 0;
  return node.inputs.map((_, inputIndex) => {
    const value = node.input(inputIndex);
    const [localIndex, size] = [subDims(index[axis], start), value.shape?.[axis] ?? null];
    start = addDims(start, size);
    return { element: { value, index: index.with(axis, localIndex) }, localIndex, size };
  });
}

function getSliceSourceIndex(output: Value, node: Node, index: Index): Index | undefined {
  const axisSlice = getAxisSlice(output);
  if (axisSlice) {
    const { axis, start, step } = axisSlice;
    return index.with(axis, addDims(start, mulDims(step, index[axis])));
  }
  if (node.operator !== "Slice") return undefined;
  const [, startsInput, , axesInput, stepsInput] = node.inputs;
  const starts = startsInput && (getConstantVector(startsInput) ?? startsInput.elements);
  const axes = axesInput ? getConstantVector(axesInput) : starts?.map((_, axis) => axis);
  const isUnitStep = !stepsInput || getConstantVector(stepsInput)?.every((step) => step === 1);
  if (!starts?.every((start) => isAtLeast(start, 0)) || !axes || !isUnitStep) return undefined;
  return index.map((position, axis) => {
    const entryIndex = axes.findIndex((sliced) => sliced === axis || sliced === axis - index.length);
    return entryIndex < 0 ? position : addDims(position, starts[entryIndex]);
  });
}
