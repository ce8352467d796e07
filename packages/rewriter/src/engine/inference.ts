import { type Graph, inferOutputs, type Model, ModelError, type Node } from "@longspan/ir";

/** Runs `action`, returning undefined on a ModelError, so that an invalid or unsupported node is left unchanged. */
export function tryOrUndefined<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (error instanceof ModelError) return undefined;
    throw error;
  }
}

/** Updates the types, shapes and known elements of a node's outputs. */
export function inferTypes(node: Node): void {
  tryOrUndefined(() => inferOutputs(node));
}

/** The nodes in an order for inference: a node's subgraphs come before it. */
export function* iterateSubgraphsFirst(graph: Graph): Generator<Node> {
  for (const node of graph) {
    for (const subgraph of node.subgraphs) yield* iterateSubgraphsFirst(subgraph);
    if (node.graph) yield node;
  }
}

export function inferAllTypes({ graph }: Model): void {
  for (const node of iterateSubgraphsFirst(graph)) inferTypes(node);
}
