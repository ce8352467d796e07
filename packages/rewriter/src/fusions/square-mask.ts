import { GraphBuilder, isAtLeast, isSameDim, subDims } from "@longspan/ir";
import { inferAllTypes } from "../engine/inference.js";
import type { Pass } from "../passes/pass.js";

/**
 * The model builder expands a causal mask from [S, S] to [S, P + S], which broadcasts only if P = 0 or S = 1.
 * Putting P copies of its first column in front is the same in both cases, and also lets a prompt follow a past.
 */
export const widenSquareMasks: Pass = {
  name: "widen-square-masks",
  run(model) {
    const { graph } = model;
    let count = 0;
    for (const node of graph.nodes.filter(({ operator }) => operator === "Expand")) {
      const [square, target] = node.inputs;
      if (!target || square?.shape?.length !== 4) continue;
      const [, , rowCount, columnCount] = square.shape;
      const past = subDims(target.elements?.at(-1) ?? null, columnCount);
      if (typeof rowCount !== "string" || !isSameDim(rowCount, columnCount) || typeof past !== "string")
        continue;
      if (!isAtLeast(past, 0)) continue;
      const { op } = new GraphBuilder(graph, { before: node });
      const pastWidth = op.Sub(op.Gather(target, [-1]), op.Gather(op.Shape(square), [-1]));
      node.setInput(
        0,
        op.Concat(op.Expand(op.Gather(square, [0], { axis: 3 }), pastWidth), square, { axis: 3 }),
      );
      count++;
    }
    if (count > 0) inferAllTypes(model);
    return count;
  },
};
