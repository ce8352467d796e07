import {
  type Attribute,
  cloneGraph,
  type Graph,
  getReferencedAttribute,
  type Model,
  ModelError,
  type ModelFunction,
  type Node,
  type Value,
} from "@longspan/ir";
import { replaceNode } from "../engine/edit.js";
import { getConstantScalar } from "../engine/variables.js";
import type { Pass } from "./pass.js";

/** Functions that call each other twice over grow exponentially, and those that call themselves never end. */
const MAX_INLINED_NODES = 2 ** 19;
const MAX_CALL_DEPTH = 64;

/** Replaces calls of the model's functions by their bodies, and removes the functions. */
export const inlineFunctions: Pass = {
  name: "inline-functions",
  run(model) {
    const getFunctionKey = (domain: string, name: string, overload: string): string =>
      JSON.stringify([domain, name, overload]);
    const functions = new Map(
      model.functions.map((f) => [getFunctionKey(f.domain, f.body.name, f.overload), f]),
    );
    let pending = functions.size > 0 ? [...model.graph.allNodes()] : [];
    let [count, size] = [0, 0];
    for (let depth = 0; pending.length > 0; depth++) {
      pending = pending.flatMap((call) => {
        const definition =
          call.graph && functions.get(getFunctionKey(call.domain, call.opType, call.overload));
        if (!definition) return [];
        size += definition.body.nodeCount;
        if (depth >= MAX_CALL_DEPTH || size > MAX_INLINED_NODES) {
          const problem = `Functions nest more than ${MAX_CALL_DEPTH} deep, or expand to more than ${MAX_INLINED_NODES} nodes.`;
          throw new ModelError("limit-exceeded", { node: call, problem });
        }
        count++;
        return inlineCall(model, call, definition);
      });
    }
    model.functions = [];
    return count;
  },
};

/** Replaces each If on a constant by the branch that it takes. */
export const inlineConstantBranches: Pass = {
  name: "inline-branches",
  run({ graph }) {
    let count = 0;
    for (const node of graph.allNodes()) {
      const condition = node.operator === "If" ? getConstantScalar(node.input(0)) : undefined;
      if (condition === undefined) continue;
      spliceGraph(cloneGraph(node.subgraph(condition ? "then_branch" : "else_branch")), node, []);
      count++;
    }
    return count;
  },
};

/** Returns the new nodes, those of subgraphs included. */
function inlineCall(model: Model, call: Node, definition: ModelFunction): Node[] {
  for (const [domain, version] of definition.opsets) {
    if (!model.opsets.has(domain)) model.opsets.set(domain, version);
  }
  const body = cloneGraph(definition.body);
  const nodes = [...body.allNodes()];
  for (const node of nodes)
    resolveAttributes(node, (name) => call.attributes.get(name) ?? definition.attributes.get(name));
  spliceGraph(body, call, call.inputs);
  return nodes;
}

function resolveAttributes(node: Node, getArgument: (name: string) => Attribute | undefined): void {
  for (const [name, attribute] of [...node.attributes]) {
    const reference = getReferencedAttribute(attribute);
    if (reference === undefined) continue;
    const provided = getArgument(reference);
    if (provided?.type === "graph")
      node.setAttribute(name, { ...provided, value: cloneGraph(provided.value) });
    else if (provided) node.setAttribute(name, provided);
    else node.attributes.delete(name);
  }
}

/** Replaces `node` with the contents of `body`. */
function spliceGraph(body: Graph, node: Node, inputs: readonly (Value | undefined)[]): void {
  const graph = node.graph as Graph;
  const results = body.outputs.map((value) =>
    body.inputs.includes(value) ? inputs[body.inputs.indexOf(value)] : value,
  );
  body.setOutputs([]);
  for (const [inputIndex, input] of body.inputs.entries()) {
    for (const use of input.uses) use.node.setInput(use.index, inputs[inputIndex]);
  }
  for (const value of body.initializers)
    if (value.initializer) graph.setInitializer(value, value.initializer);
  for (const inner of body) graph.insertBefore(node, inner);
  replaceNode(node, results);
}
