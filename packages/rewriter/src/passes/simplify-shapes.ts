import { type Dim, type Graph, GraphBuilder, isSameDim, type Node, type Value } from "@longspan/ir";
import { removeIfUnused, replaceValues } from "../engine/edit.js";
import type { Pass } from "./pass.js";

/**
 * Simplifies shape arithmetic, using the symbolic elements that inference found. A Reshape whose target is
 * computed gets a constant one if that is equivalent, and a size that an earlier value already holds is read from it.
 */
export const simplifyShapes: Pass = {
  name: "simplify-shapes",
  run: ({ graph }) => [...graph.allGraphs()].reduce((sum, inner) => sum + simplifyGraph(inner), 0),
};

function simplifyGraph(graph: Graph): number {
  const builder = new GraphBuilder(graph);
  const valuesByKey = new Map<string, Value>();
  const replaced: (Value | undefined)[] = [];
  let count = 0;
  for (const node of graph) {
    const target = node.operator === "Reshape" ? findConstantTarget(node) : undefined;
    if (target) {
      replaced.push(node.inputs[1]);
      node.setInput(1, builder.constant(target, "int64"));
      node.attributes.delete("allowzero");
      count++;
    }
    for (const output of node.outputs) {
      const { dtype, shape, elements } = output;
      if (!elements || elements.includes(null) || output.isGraphOutput || !output.isUsed) continue;
      const key = JSON.stringify([dtype, shape, elements]);
      const duplicate = valuesByKey.get(key);
      if (duplicate?.graph) {
        replaceValues([output], [duplicate]);
        count++;
      } else {
        valuesByKey.set(key, output);
      }
    }
  }
  removeIfUnused(replaced);
  return count;
}

/** A target made of fixed sizes and of 0, which copies the input's size on that axis. */
function findConstantTarget({ inputs: [x, target], outputs: [y] }: Node): number[] | undefined {
  if (target?.tensor) return undefined;
  const toTargetEntry = (dim: Dim, axis: number): number | undefined => {
    if (typeof dim === "number" && dim > 0) return dim;
    return isSameDim(dim, x?.shape?.[axis]) ? 0 : undefined;
  };
  const entries = y.shape?.map(toTargetEntry);
  return entries?.every((size) => size !== undefined) ? entries : undefined;
}
