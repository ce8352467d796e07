import type { Attribute } from "./attribute.js";
import { Graph } from "./graph.js";
import { Node } from "./node.js";
import type { Value } from "./value.js";

/**
 * Copies the structure and shares the tensors. `copies` maps old values to new ones: it is filled in, and may be
 * seeded to redirect values of enclosing graphs.
 */
export function cloneGraph(graph: Graph, copies = new Map<Value, Value>()): Graph {
  const clone = new Graph(graph.name);
  clone.copyAnnotations(graph);
  const register = (value: Value, copy: Value): void => {
    copy.dtype = value.dtype;
    copy.shape = value.shape;
    copy.elements = value.elements;
    copy.opaqueType = value.opaqueType;
    copy.copyAnnotations(value);
    copies.set(value, copy);
  };
  const getCopy = (value: Value): Value => copies.get(value) ?? value;

  for (const input of graph.inputs) register(input, clone.addInput(input.name));
  for (const value of graph.initializers) {
    if (!value.initializer) continue;
    if (value.isGraphInput) clone.setInitializer(getCopy(value), value.initializer);
    else register(value, clone.addInitializer(value.name, value.initializer));
  }
  // All outputs come first, so that an unsorted graph is copied too.
  const pairs = graph.nodes.map((node) => {
    const copy = clone.append(new Node(node.opType, { domain: node.domain, name: node.name, outputs: [] }));
    copy.overload = node.overload;
    copy.customSchema = node.customSchema;
    copy.copyAnnotations(node);
    for (const output of node.outputs) register(output, copy.addOutput(output.name));
    return [node, copy];
  });
  for (const [node, copy] of pairs) {
    for (const [index, input] of node.inputs.entries()) copy.setInput(index, input && getCopy(input));
    for (const [name, attribute] of node.attributes)
      copy.setAttribute(name, cloneAttribute(attribute, copies));
  }
  clone.setOutputs(graph.outputs.map(getCopy));
  return clone;
}

function cloneAttribute(attribute: Attribute, copies: Map<Value, Value>): Attribute {
  if (attribute.type === "graph") return { ...attribute, value: cloneGraph(attribute.value, copies) };
  if (attribute.type !== "graphs") return attribute;
  return { ...attribute, value: attribute.value.map((graph) => cloneGraph(graph, copies)) };
}
