import { elementCount, isFloat, normalizeAxis, reduceAxes } from "@longspan/ir";
import {
  cumulativeSum,
  type Reduction,
  type ReductionShape,
  reduce,
  softmax,
} from "@longspan/kernels-webgpu";
import type { Lowering, LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { getWordStorage } from "../tensor/storage.js";
import { getAxis } from "./basic.js";
import { checkAccumulation } from "./check-accumulation.js";
import { defineOnnxOperators } from "./define-operator.js";
import { emitFilled, emitTemporary } from "./views.js";

function getReductionShape(shape: readonly number[], axis: number): ReductionShape {
  return {
    outer: elementCount(shape.slice(0, axis)),
    length: shape[axis],
    inner: elementCount(shape.slice(axis + 1)),
  };
}

const EMPTY_RESULTS = { sum: 0, mean: Number.NaN, max: -Infinity, min: Infinity };

/** Reduces one axis at a time, which keeps each as size 1. */
function emitReduction(
  context: LoweringContext,
  reduction: Reduction,
  input: DeviceTensor,
  axes: readonly number[],
): DeviceTensor {
  return axes.reduce((x, axis) => {
    const y = context.temporary({ dtype: x.dtype, shape: x.shape.with(axis, 1) });
    context.emit(
      context.program(reduce, {
        ...getReductionShape(x.shape, axis),
        reduction,
        type: getWordStorage(x.dtype),
      }),
      { x, y },
    );
    return y;
  }, input);
}

function checkSum(context: LoweringContext, x: DeviceTensor, axes: readonly number[]): void {
  checkAccumulation(context, [x], (magnitudes) => emitReduction(context, "sum", magnitudes, axes));
}

function createReduceLowering(reduction: Reduction): Lowering {
  return {
    needsValues: ["axes"],
    lower(context) {
      const { dtype, shape } = context.inputType("x");
      const axes = reduceAxes(context.node, context.inputs).filter((axis) => shape[axis] !== 1);
      if (axes.length === 0) return context.forward();
      if (elementCount(shape) === 0)
        return context.setOutput(emitFilled(context, context.outputType(), EMPTY_RESULTS[reduction]));
      const x = context.input("x");
      if (reduction === "sum" || reduction === "mean") checkSum(context, x, axes);
      // A mean of integer means would truncate more than once.
      const dividesLast = reduction === "mean" && !isFloat(dtype);
      const reduced = emitReduction(context, dividesLast ? "sum" : reduction, x, axes);
      const count = elementCount(axes.map((axis) => shape[axis]));
      context.setOutput(dividesLast ? emitTemporary(context, "Div", reduced, count) : reduced);
    },
  };
}

export const reductionOperators = defineOnnxOperators({
  ReduceSum: createReduceLowering("sum"),
  ReduceMean: createReduceLowering("mean"),
  ReduceMax: createReduceLowering("max"),
  ReduceMin: createReduceLowering("min"),
  Softmax: {
    lower(context) {
      const x = context.input("x");
      context.emit(context.program(softmax, getReductionShape(x.shape, getAxis(context, -1))), {
        x,
        y: context.output(),
      });
    },
  },
  CumSum: {
    needsValues: ["axis"],
    lower(context) {
      const [exclusive, reverse] = ["exclusive", "reverse"].map((name) => context.node.int(name, 0) !== 0);
      const x = context.input("x");
      const axis = normalizeAxis(context.inputType("axis").elements?.[0] ?? 0, x.shape.length);
      checkSum(context, x, [axis]);
      context.emit(
        cumulativeSum({
          ...getReductionShape(x.shape, axis),
          type: getWordStorage(x.dtype),
          exclusive,
          reverse,
        }),
        { x, y: context.output() },
      );
    },
  },
});
