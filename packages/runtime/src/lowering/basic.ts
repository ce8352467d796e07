import { computeStrides, elementCount, isFloat, normalizeAxis, sliceRanges } from "@longspan/ir";
import type { Operation } from "@longspan/kernels-webgpu";
import type { Lowering, LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { defineOnnxOperators } from "./define-operator.js";
import { emitBroadcast, emitMap, getContiguousView, type View } from "./views.js";

// Arithmetic, casts, reshapes and slices, which remain in every decoder after fusion.

/** Operators that are the `map` operation of the same name. */
const MAP_OPERATIONS = [
  ...["Neg", "Abs", "Sqrt", "Reciprocal", "Exp", "Log", "Cos", "Sin", "Floor", "Tanh", "Erf", "Sigmoid"],
  ...["Relu", "IsNaN", "Not", "Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Where"],
  ...["Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"],
] as Operation[];

export function getProvidedInputs(context: LoweringContext): DeviceTensor[] {
  return context.inputs.flatMap((_, index) => context.optionalInput(index) ?? []);
}

export function createMapLowering(getOperation: (context: LoweringContext) => Operation): Lowering {
  return {
    lower: (context) =>
      emitBroadcast(context, getOperation(context), getProvidedInputs(context), context.output()),
  };
}

const cast: Lowering = {
  lower(context) {
    const [from, to] = [context.inputType(0).dtype, context.outputType().dtype];
    const isSameWords = isFloat(from) ? isFloat(to) : to === "int32" || to === "int64";
    if (isSameWords || from === to) context.forward();
    else emitBroadcast(context, to === "bool" ? "NonZero" : "Identity", [context.input(0)], context.output());
  },
};

export function copyToOutput(context: LoweringContext, source: View, index = 0): void {
  const y = context.output(index);
  emitMap(context, "Identity", y.shape, [source], getContiguousView(y));
}

export function preservesElementCount(context: LoweringContext): boolean {
  return elementCount(context.inputType(0).shape) === elementCount(context.outputType().shape);
}

export function getAxis(context: LoweringContext, fallback?: number): number {
  return normalizeAxis(context.node.int("axis", fallback), context.inputType(0).shape.length);
}

const reshape: Lowering = { lower: (context) => context.forward() };

const slice: Lowering = {
  needsValues: ["starts", "ends", "axes", "steps"],
  lower(context) {
    const ranges = sliceRanges(context.node, context.inputs);
    if (preservesElementCount(context) && ranges.every(({ step }) => step > 0)) return context.forward();
    const strides = computeStrides(context.inputType(0).shape);
    copyToOutput(context, {
      tensor: context.input(0),
      strides: ranges.map(({ step }, axis) => step * strides[axis]),
      offset: ranges.reduce((offset, { start }, axis) => offset + start * strides[axis], 0),
    });
  },
};

export const basicOperators = defineOnnxOperators({
  ...Object.fromEntries(MAP_OPERATIONS.map((operation) => [operation, createMapLowering(() => operation)])),
  Cast: cast,
  CastLike: cast,
  Identity: reshape,
  Reshape: { ...reshape, needsValues: ["shape"] },
  Flatten: reshape,
  Squeeze: { ...reshape, needsValues: ["axes"] },
  Unsqueeze: { ...reshape, needsValues: ["axes"] },
  Slice: slice,
});
