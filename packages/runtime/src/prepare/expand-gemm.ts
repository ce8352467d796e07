import { GraphBuilder, type Node } from "@longspan/ir";
import { replaceNode } from "@longspan/rewriter";

/** Gemm → alpha · MatMul(A, B) + beta · C. */
export function expandGemm(node: Node): void {
  if (node.operator !== "Gemm") return;
  const { op } = new GraphBuilder(node.graph, { before: node });
  const [a, b] = ["transA", "transB"].map((attribute, index) => {
    const matrix = node.input(index);
    const axes = [...(matrix.shape ?? [0, 1]).keys()];
    const perm = [...axes.slice(0, -2), ...axes.slice(-2).reverse()];
    return node.int(attribute, 0) ? op.Transpose(matrix, { perm }) : matrix;
  });
  const [alpha, beta] = [node.float("alpha", 1), node.float("beta", 1)];
  const matmulOutput = op.MatMul(a, b);
  matmulOutput.dtype = node.outputs[0].dtype;
  const scaled = alpha === 1 ? matmulOutput : op.Mul(matmulOutput, alpha);
  const c = beta === 0 ? undefined : node.optionalInput("c");
  replaceNode(node, [c ? op.Add(scaled, beta === 1 ? c : op.Mul(c, beta)) : scaled]);
}
