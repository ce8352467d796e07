import {
  type DataType,
  dataTypeFromCode,
  elementCount,
  isFloat,
  type Node,
  type Tensor,
  toNumbers,
  type Value,
} from "@longspan/ir";

/** A constant as it is stored, with the Casts, Transposes and Reshapes that the graph applies to it. */
export interface WeightView {
  /** The stored elements, in their stored type and order, under the shape that any Reshape gave them. */
  readonly tensor: Tensor;
  /** The value is the transpose of the matrix `tensor`. */
  readonly transposed: boolean;
  /** The value's type, which a Cast between float types makes differ from the tensor's. */
  readonly dtype: DataType;
  /** The value's shape. */
  readonly shape: readonly number[];
}

/** Resolves a constant through Identity, Reshape, float Casts and matrix Transposes, and reads none of it. */
export function weightView(value: Value | undefined): WeightView | undefined {
  const steps: Node[] = [];
  let source = value;
  while (source?.producer && VIEWS.has(source.producer.operator)) {
    steps.push(source.producer);
    source = source.producer.inputs[0];
  }
  const tensor = source?.tensor;
  const stored = tensor && { tensor, transposed: false, dtype: tensor.dtype, shape: tensor.shape };
  return steps.reduceRight<WeightView | undefined>(
    (view, node) => view && VIEWS.get(node.operator)?.(view, node),
    stored,
  );
}

const VIEWS = new Map<string, (view: WeightView, node: Node) => WeightView | undefined>([
  ["Identity", (view) => view],
  ["Cast", applyCast],
  ["Transpose", applyTranspose],
  ["Reshape", applyReshape],
]);

function applyCast(view: WeightView, node: Node): WeightView | undefined {
  const dtype = dataTypeFromCode(node.int("to"));
  if (dtype === view.dtype) return view;
  return dtype && isFloat(dtype) && isFloat(view.dtype) ? { ...view, dtype } : undefined;
}

function applyTranspose(view: WeightView, node: Node): WeightView | undefined {
  if (view.shape.length !== 2) return undefined;
  if (node.ints("perm", [1, 0])[0] === 0) return view;
  return { ...view, transposed: !view.transposed, shape: view.shape.toReversed() };
}

function applyReshape(view: WeightView, node: Node): WeightView | undefined {
  const target = node.inputs[1]?.constant;
  if (!target || view.transposed) return undefined;
  const count = elementCount(view.shape);
  const copiesZeros = node.int("allowzero", 0) === 0;
  const requestedShape = toNumbers(target).map((dim, axis) =>
    dim === 0 && copiesZeros ? view.shape[axis] : dim,
  );
  const shape = requestedShape.map((dim) => (dim === -1 ? count / -elementCount(requestedShape) : dim));
  const isCompatible =
    shape.every((dim) => Number.isInteger(dim) && dim >= 0) && elementCount(shape) === count;
  return isCompatible ? { ...view, tensor: view.tensor.reshape(shape), shape } : undefined;
}
