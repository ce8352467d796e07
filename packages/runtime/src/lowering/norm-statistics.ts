import { layerNorm, type Operation, reduce } from "@longspan/kernels-webgpu";
import type { LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { defineOnnxOperators } from "./define-operator.js";
import { createNormLowering, createRmsNormLowerings, NORM_EPSILON, SKIP_NORM_EPSILON } from "./norm.js";
import { emitBroadcast, emitFilled, emitTemporary } from "./views.js";

/** The mean and the inverse deviation of the sum of `addends`. Only training reads them, so the kernel leaves them out. */
function emitStatistics(
  context: LoweringContext,
  addends: readonly DeviceTensor[],
  { rows, width, epsilon, isCentered }: { rows: number; width: number; epsilon: number; isCentered: boolean },
): void {
  const deviationOutput = context.node.operator === "SimplifiedLayerNormalization" ? 1 : 2;
  if (!context.outputs[1] && !context.outputs[2]) return;
  const emitRowMeans = (x: DeviceTensor): DeviceTensor => {
    const y = context.temporary({ dtype: x.dtype, shape: [rows, 1] });
    const reductionShape = { outer: rows, length: width, inner: 1 };
    context.emit(context.program(reduce, { ...reductionShape, reduction: "mean", type: "f32" }), { x, y });
    return y;
  };
  const store = (index: number, operation: Operation, value: DeviceTensor): void => {
    const output = context.optionalOutput(index);
    if (output) emitBroadcast(context, operation, [value], { ...output, shape: [rows, 1] });
  };

  const x = {
    ...addends.reduce((sum, addend) => emitTemporary(context, "Add", sum, addend)),
    shape: [rows, width],
  };
  const mean = isCentered ? emitRowMeans(x) : emitFilled(context, { dtype: x.dtype, shape: [] }, 0);
  const centered = emitTemporary(context, "Sub", x, mean);
  const variance = emitRowMeans(emitTemporary(context, "Mul", centered, centered));
  if (deviationOutput === 2) store(1, "Identity", mean);
  store(
    deviationOutput,
    "Reciprocal",
    emitTemporary(context, "Sqrt", emitTemporary(context, "Add", variance, epsilon)),
  );
}

/** Every norm, with all its outputs. */
export const completeNormOperators = defineOnnxOperators({
  ...createRmsNormLowerings(emitStatistics),
  LayerNormalization: createNormLowering(
    layerNorm,
    { gamma: "scale", beta: "bias" },
    NORM_EPSILON,
    emitStatistics,
  ),
  SkipLayerNormalization: createNormLowering(
    layerNorm,
    { skip: "skip", gamma: "gamma", beta: "beta", bias: "bias" },
    SKIP_NORM_EPSILON,
    emitStatistics,
  ),
});
