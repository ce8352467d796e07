import { GraphBuilder, type Node } from "@longspan/ir";
import { replaceNode } from "../engine/edit.js";
import { getConstantScalar, getConstantVector } from "../engine/variables.js";
import type { Pass } from "./pass.js";

/** Replaces each fixed element of a SplitToSequence, as torch exports `chunk` and `split`, by a Slice. */
export const removeSequences: Pass = {
  name: "sequences",
  run({ graph }) {
    let count = 0;
    for (const node of graph.allNodes()) {
      const split = node.operator === "SequenceAt" ? node.input(0).producer : undefined;
      const bounds =
        split?.operator === "SplitToSequence" && getSplitBounds(split, getConstantScalar(node.input(1)));
      if (!bounds) continue;
      const { op } = new GraphBuilder(node.graph, { before: node });
      replaceNode(node, [op.Slice(split.input(0), [bounds.start], [bounds.end], [split.int("axis", 0)])]);
      count++;
    }
    return count;
  },
};

/** The split is either one size for every output, or a list of sizes. */
function getSplitBounds({ inputs: [, split] }: Node, index = -1): { start: number; end: number } | undefined {
  const sizes = split && getConstantVector(split);
  if (!sizes || index < 0) return undefined;
  if (split.shape?.length === 0) return { start: index * sizes[0], end: (index + 1) * sizes[0] };
  const start = sizes.slice(0, index).reduce((sum, size) => sum + size, 0);
  return index < sizes.length ? { start, end: start + sizes[index] } : undefined;
}
