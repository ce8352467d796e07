import { GraphBuilder, type Node } from "@longspan/ir";
import { replaceNode } from "@longspan/rewriter";

/** Before opset 13, Softmax takes all the axes from `axis` on as one. */
export function upgradeSoftmax(node: Node): void {
  const axis = node.operator === "Softmax" ? node.int("axis", 1) : -1;
  if (axis === -1) return;
  const { op } = new GraphBuilder(node.graph, { before: node });
  const x = node.input(0);
  replaceNode(node, [op.Reshape(op.Softmax(op.Flatten(x, { axis })), op.Shape(x))]);
}
