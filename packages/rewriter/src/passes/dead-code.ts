import { removeIfUnused } from "../engine/edit.js";
import type { Pass } from "./pass.js";

/** Removes the nodes and initializers that no output depends on. Inputs stay. */
export const removeDeadCode: Pass = {
  name: "dead-code",
  run({ graph }) {
    const countItems = (): number =>
      [...graph.allGraphs()].reduce(
        (sum, { nodeCount, initializers }) => sum + nodeCount + initializers.size,
        0,
      );
    const before = countItems();
    for (const inner of [...graph.allGraphs()]) {
      removeIfUnused([...inner.initializers, ...inner.nodes.flatMap((node) => node.outputs)]);
    }
    return before - countItems();
  },
};
