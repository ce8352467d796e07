import { elementCount, LINEAR_ATTENTION_GATE } from "@longspan/ir";
import { linearAttentionGate } from "@longspan/kernels-webgpu";
import { defineOperator } from "./define-operator.js";

export const linearAttentionGateOperator = defineOperator({
  ...LINEAR_ATTENTION_GATE,
  lower(context) {
    const [a, dtBias] = [context.input("a"), context.input("dt_bias")];
    const [headCount] = dtBias.shape;
    const beta = context.optionalOutput(1);
    const options = { rowCount: elementCount(a.shape) / headCount, headCount, beta: beta !== undefined };
    context.emit(linearAttentionGate(options), {
      a,
      dtBias,
      decayScale: context.input("decay_scale"),
      b: beta && context.input("b"),
      decay: context.output(),
      beta,
    });
  },
});
