import { computeBroadcastStrides, computeStrides, hostTensor, isFloat } from "@longspan/ir";
import { map, type Operation, type StridedView } from "@longspan/kernels-webgpu";
import type { LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { getWordStorage, type TensorType } from "../tensor/storage.js";

/** Elements of a tensor, selected by strides. With no tensor, their positions. */
export interface View extends Omit<StridedView, "type"> {
  readonly tensor?: DeviceTensor;
}

/** Operations whose integer result can be larger than their inputs. */
const OVERFLOWING_OPERATIONS: Operation[] = ["Neg", "Abs", "Add", "Sub", "Mul", "Div", "Pow", "Range"];

export function getContiguousView(tensor: DeviceTensor): View & { tensor: DeviceTensor } {
  return { tensor, strides: computeStrides(tensor.shape) };
}

/** The tensor repeated to fill `shape`, by NumPy's rules. */
export function getBroadcastView(tensor: DeviceTensor, shape: readonly number[]): View {
  return { tensor, strides: computeBroadcastStrides(tensor.shape, shape) };
}

/** output = operation(...inputs), for each element of `shape`. */
export function emitMap(
  context: LoweringContext,
  operation: Operation,
  shape: readonly number[],
  inputs: readonly View[],
  output: View & { tensor: DeviceTensor },
): void {
  const { dtype } = output.tensor;
  if (!isFloat(dtype) && !["int64", "int32", "bool"].includes(dtype)) {
    context.unsupported(`computing large ${dtype} tensors`);
  }
  const isCast = operation === "Identity" && inputs[0].tensor?.storage === "f32";
  const flagOverflow = dtype === "int64" && (isCast || OVERFLOWING_OPERATIONS.includes(operation));
  const program = map({
    flagOverflow,
    operation,
    shape,
    inputs: inputs.map(({ tensor, ...view }) => ({
      ...view,
      type: tensor ? getWordStorage(tensor.dtype) : "index",
    })),
    output: { strides: output.strides, offset: output.offset, type: getWordStorage(dtype) },
  });
  const [a, b, c] = inputs.map(({ tensor }) => tensor);
  context.emit(program, {
    a,
    b,
    c,
    y: output.tensor,
    overflow: flagOverflow ? context.getOverflowFlag() : undefined,
  });
}

/** output = operation(...inputs), with the inputs broadcast. */
export function emitBroadcast(
  context: LoweringContext,
  operation: Operation,
  inputs: readonly DeviceTensor[],
  output: DeviceTensor,
): DeviceTensor {
  const views = inputs.map((input) => getBroadcastView(input, output.shape));
  emitMap(context, operation, output.shape, views, getContiguousView(output));
  return output;
}

/** operation(...inputs) in a new temporary of the first input's type. A number means a scalar of that type. */
export function emitTemporary(
  context: LoweringContext,
  operation: Operation,
  first: DeviceTensor,
  ...others: (DeviceTensor | number)[]
): DeviceTensor {
  const operands = others.map((other) =>
    typeof other === "number" ? context.constant(hostTensor(first.dtype, [], [other])) : other,
  );
  return emitBroadcast(context, operation, [first, ...operands], context.temporary(first));
}

export function emitFilled(context: LoweringContext, type: TensorType, value: number): DeviceTensor {
  return emitBroadcast(
    context,
    "Identity",
    [context.constant(hostTensor(type.dtype, [], [value]))],
    context.temporary(type),
  );
}
