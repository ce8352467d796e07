import type { Graph } from "./graph.js";
import type { Value } from "./value.js";

/** Allocates names that differ from each other and from those of the enclosing scopes. */
export class NameScope {
  /** For each reserved name, the last suffix tried. */
  readonly #suffixes = new Map<string, number>();

  constructor(readonly outer?: NameScope) {}

  has(name: string): boolean {
    return this.#suffixes.has(name) || (this.outer?.has(name) ?? false);
  }

  reserveName(requestedName: string): string {
    let name = requestedName;
    let suffix = this.#suffixes.get(requestedName) ?? 0;
    while (this.has(name)) name = `${requestedName}_${++suffix}`;
    this.#suffixes.set(requestedName, suffix).set(name, 0);
    return name;
  }
}

/** A name for each value that is unique where the value is visible. Inputs and outputs have priority. */
export function assignUniqueNames(
  graph: Graph,
  names = new Map<Value, string>(),
  outer?: NameScope,
): Map<Value, string> {
  const scope = new NameScope(outer);
  const { nodes } = graph;
  const produced = nodes.flatMap((node) => node.outputs.filter((output) => output.name || output.isUsed));
  const outputs = graph.outputs.filter((output) => output.producer?.graph === graph);
  for (const value of [...graph.inputs, ...outputs, ...graph.initializers, ...produced]) {
    if (!names.has(value)) names.set(value, scope.reserveName(value.name || "value"));
  }
  for (const subgraph of nodes.flatMap((node) => node.subgraphs)) assignUniqueNames(subgraph, names, scope);
  return names;
}
