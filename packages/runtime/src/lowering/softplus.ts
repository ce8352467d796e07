import { elementCount, SOFTPLUS } from "@longspan/ir";
import { softplus } from "@longspan/kernels-webgpu";
import { defineOperator } from "./define-operator.js";

export const softplusOperator = defineOperator({
  ...SOFTPLUS,
  lower(context) {
    const x = context.input("x");
    context.emit(softplus({ count: elementCount(x.shape) }), { x, y: context.output() });
  },
});
