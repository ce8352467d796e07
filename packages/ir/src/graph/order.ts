import { ModelError } from "../errors.js";
import type { Graph } from "./graph.js";
import type { Node } from "./node.js";

/** Depth first with an explicit stack, so that long chains fit and a sorted graph keeps its order. */
export function computeTopologicalOrder(graph: Graph): Node[] {
  const done = new Set<Node>();
  const open = new Set<Node>();
  const stack: { node: Node; producers: Node[] }[] = [];
  const enter = (node: Node): void => {
    if (open.has(node)) throw createCycleError(node, [...open]);
    if (done.has(node)) return;
    open.add(node);
    const values = [...node.inputs, ...node.getCapturedValues()].reverse();
    const producers = values.flatMap((value) => (value?.producer?.graph === graph ? [value.producer] : []));
    stack.push({ node, producers });
  };
  for (const root of graph) {
    enter(root);
    while (stack.length > 0) {
      const { node, producers } = stack[stack.length - 1];
      const producer = producers.pop();
      if (producer) {
        enter(producer);
      } else {
        stack.pop();
        open.delete(node);
        done.add(node);
      }
    }
  }
  return [...done];
}

function createCycleError(node: Node, path: Node[]): ModelError {
  const cycle = path.slice(path.indexOf(node));
  const shown = cycle.slice(0, 8).join(" ← ") + (cycle.length > 8 ? " ← …" : "");
  return new ModelError("graph-cycle", {
    node,
    problem: `The node depends on its own output: ${shown} ← ${node}.`,
  });
}
