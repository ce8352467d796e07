import { dataTypeFromCode, GraphBuilder, isSameShape, type Node, type Value } from "@longspan/ir";
import { replaceNode } from "../engine/edit.js";
import { getConstantScalar, getConstantVector } from "../engine/variables.js";
import type { Pass } from "./pass.js";

/** The input that a node returns unchanged, if there is one. */
type PassThroughRule = (node: Node) => Value | undefined;

function passFirstInputIf(test: (node: Node) => boolean): PassThroughRule {
  return (node) => (test(node) ? node.inputs[0] : undefined);
}

function keepsShape({ inputs, outputs }: Node): boolean {
  return isSameShape(inputs[0]?.shape, outputs[0].shape);
}

/** The other operand, where one of those in `neutralIndices` is the neutral element and adds no axis. */
function passNonNeutralOperand(neutral: number, neutralIndices: readonly number[]): PassThroughRule {
  return ({ inputs }) => {
    const inputIndex = neutralIndices.find((index) => {
      const [operand, other] = [inputs[index], inputs[1 - index]];
      const addsAxis = (operand?.shape?.length ?? 1) > (other?.shape?.length ?? 0);
      return operand && getConstantScalar(operand) === neutral && !addsAxis;
    });
    return inputIndex === undefined ? undefined : inputs[1 - inputIndex];
  };
}

function hasUnitSteps({ inputs: [, , , , steps] }: Node): boolean {
  return !steps || (getConstantVector(steps)?.every((step) => step === 1) ?? false);
}

const PASS_THROUGH_RULES = new Map<string, PassThroughRule>([
  ["Identity", passFirstInputIf(() => true)],
  ["Dropout", passFirstInputIf(({ inputs, outputs }) => !inputs[2] && !outputs[1]?.isUsed)],
  ["Concat", passFirstInputIf(({ inputs }) => inputs.length === 1)],
  [
    "Cast",
    passFirstInputIf(
      (node) => node.input(0).dtype !== undefined && node.input(0).dtype === dataTypeFromCode(node.int("to")),
    ),
  ],
  ["Transpose", passFirstInputIf((node) => node.ints("perm", [1]).every((axis, index) => axis === index))],
  ["Reshape", passFirstInputIf(keepsShape)],
  ["Expand", passFirstInputIf(keepsShape)],
  ["Slice", passFirstInputIf((node) => keepsShape(node) && hasUnitSteps(node))],
  ["Add", passNonNeutralOperand(0, [0, 1])],
  ["Sub", passNonNeutralOperand(0, [1])],
  ["Mul", passNonNeutralOperand(1, [0, 1])],
  ["Div", passNonNeutralOperand(1, [1])],
  ["And", passNonNeutralOperand(1, [0, 1])],
  ["Or", passNonNeutralOperand(0, [0, 1])],
]);

/** Removes nodes that change nothing, as far as the known types and shapes show, and turns CastLike into Cast. */
export const removeIdentities: Pass = {
  name: "identities",
  run({ graph }) {
    let count = 0;
    for (const node of graph.allNodes()) {
      const input =
        node.operator === "CastLike" ? convertCastLike(node) : PASS_THROUGH_RULES.get(node.operator)?.(node);
      if (!input || (node.outputs[0].isGraphOutput && !canBeRenamed(input, node))) continue;
      replaceNode(node, [input]);
      count++;
    }
    return count;
  },
};

function convertCastLike(node: Node): Value | undefined {
  const [x, { dtype }] = [node.input(0), node.input(1)];
  if (!dtype || node.attributes.size > 0) return undefined;
  return x.dtype === dtype ? x : new GraphBuilder(node.graph, { before: node }).op.Cast(x, { to: dtype });
}

/** An output needs a separate node and name. */
function canBeRenamed(value: Value, reader: Node): boolean {
  return value.producer?.graph === reader.graph && !value.isGraphOutput;
}
