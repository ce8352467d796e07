import type { Node } from "@longspan/ir";
import { replaceNode } from "@longspan/rewriter";
import { EmbeddingNode } from "../lowering/embedding-node.js";
import { type EmbeddingTable, readDenseMatrix, readDenseTable } from "../weights/matrix.js";
import { replaceWithLinear } from "./linear-edit.js";

/** Turns a matmul with a constant matrix into a `LinearNode`, and a gather of its rows into an `EmbeddingNode`. */
export function convertWeightNode(node: Node): void {
  if (node.operator === "MatMul") {
    const matrix = readDenseMatrix(node.input("b"), 1);
    if (matrix) replaceWithLinear(node, { x: node.input("a"), weight: { matrices: [matrix] } });
  } else if (node.operator === "Gather" && node.int("axis", 0) === 0) {
    const table = readDenseTable(node.input("data"));
    if (table) replaceWithEmbedding(node, table);
  }
}

export function replaceWithEmbedding(node: Node, table: EmbeddingTable): void {
  replaceNode(node, node.graph?.insertBefore(node, new EmbeddingNode(node, table)).outputs ?? []);
}
