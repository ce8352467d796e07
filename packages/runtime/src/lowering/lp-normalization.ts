import { elementCount, LP_NORMALIZATION } from "@longspan/ir";
import { lpNorm } from "@longspan/kernels-webgpu";
import { getAxis } from "./basic.js";
import { defineOperator } from "./define-operator.js";

export const lpNormalizationOperator = defineOperator({
  ...LP_NORMALIZATION,
  lower(context) {
    const x = context.input("x");
    const p = context.node.int("p", 2) === 1 ? 1 : 2;
    const axis = getAxis(context, -1);
    const [outer, inner] = [x.shape.slice(0, axis), x.shape.slice(axis + 1)].map(elementCount);
    const program = context.program(lpNorm, { outer, length: x.shape[axis], inner, p });
    context.emit(program, { x, y: context.output() });
  },
});
