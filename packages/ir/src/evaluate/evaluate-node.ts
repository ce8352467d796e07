import { ModelError } from "../errors.js";
import type { Node } from "../graph/node.js";
import type { Inputs } from "../infer/context.js";
import { inferConcrete } from "../infer/infer-node.js";
import { checkLimit } from "../limits.js";
import { getOpName, type OpName } from "../schema/op-table.js";
import { type DataType, elementCount, getBitWidth } from "../tensor/data-type.js";
import { type HostTensor, isNumeric } from "../tensor/host-tensor.js";
import { ELEMENTWISE_EVALUATORS } from "./elementwise.js";
import type { Evaluator } from "./evaluator.js";
import { MOVEMENT_EVALUATORS } from "./movement.js";
import { REDUCTION_EVALUATORS } from "./reduction.js";

const EVALUATORS: Partial<Record<OpName, Evaluator>> = {
  ...ELEMENTWISE_EVALUATORS,
  ...MOVEMENT_EVALUATORS,
  ...REDUCTION_EVALUATORS,
};

/** Whether `evaluateNode` handles the operator, and the types of its Values where they are known. */
export function canEvaluate(node: Node): boolean {
  const values = [...node.inputs, ...node.outputs];
  return (
    findEvaluator(node) !== undefined && values.every((value) => !value?.dtype || isEvaluable(value.dtype))
  );
}

/**
 * Computes a node of opset 13 to 25 on the host. Floats are computed in float64 and rounded once. An output may share
 * memory with an input.
 */
export function evaluateNode(node: Node, inputs: Inputs<HostTensor>): HostTensor[] {
  const evaluate = findEvaluator(node);
  if (!evaluate)
    throw new ModelError("unsupported-operator", {
      node,
      problem: `${node.operator} cannot be evaluated on the host.`,
    });
  const outputs = inferConcrete(node, inputs);
  for (const tensor of [...inputs, ...outputs]) {
    if (tensor && !isEvaluable(tensor.dtype)) {
      throw new ModelError("unsupported-feature", {
        node,
        problem: `${tensor.dtype} cannot be evaluated on the host.`,
      });
    }
  }
  // An empty axis counts as 1, since the others are still looped over.
  for (const { shape } of outputs)
    checkLimit(
      "evaluatedElements",
      elementCount(shape.map((dim) => dim || 1)),
      "The number of elements in a result",
    );
  const providedInputs = inputs.slice(0, inputs.findLastIndex(Boolean) + 1) as HostTensor[];
  return [evaluate({ node, inputs: providedInputs, output: outputs[0], outputs })].flat();
}

function findEvaluator(node: Node): Evaluator | undefined {
  const opName = getOpName(node);
  return opName && EVALUATORS[opName];
}

function isEvaluable(dtype: DataType): boolean {
  return isNumeric(dtype) && getBitWidth(dtype) >= 8;
}
