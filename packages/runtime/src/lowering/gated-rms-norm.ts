import { elementCount, GATED_RMS_NORM, type Node } from "@longspan/ir";
import { type GatedNorm, gatedRmsNorm } from "@longspan/kernels-webgpu";
import { defineOperator } from "./define-operator.js";

export function readGatedNorm(node: Node): GatedNorm {
  const activation = node.string("activation", "silu") === "sigmoid" ? "sigmoid" : "silu";
  return { epsilon: node.float("epsilon", 1e-5), activation };
}

export const gatedRmsNormOperator = defineOperator({
  ...GATED_RMS_NORM,
  lower(context) {
    const [x, gamma] = [context.input("x"), context.input("scale")];
    const [headSize] = gamma.shape;
    const shape = { rowCount: elementCount(x.shape) / headSize, headCount: 1, headSize };
    const program = context.program(gatedRmsNorm, { ...readGatedNorm(context.node), ...shape });
    context.emit(program, { x, gamma, gate: context.input("gate"), y: context.output() });
  },
});
