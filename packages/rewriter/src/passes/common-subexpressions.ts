import type { Attribute, Graph, Node, Value } from "@longspan/ir";
import { replaceNode } from "../engine/edit.js";
import { getContentKey } from "./duplicate-initializers.js";
import type { Pass } from "./pass.js";

/** Two calls of these may differ, as may those of an unknown operator set. */
const RANDOM = /^(Random|Multinomial|Bernoulli|Dropout)/;
const KNOWN_DOMAINS = ["", "com.microsoft"];

/** Merges the nodes of each graph that have the same operator, inputs and attributes. */
export const mergeCommonSubexpressions: Pass = {
  name: "common-subexpressions",
  run: ({ graph }) => [...graph.allGraphs()].reduce((sum, inner) => sum + mergeDuplicateNodes(inner), 0),
};

function mergeDuplicateNodes(graph: Graph): number {
  const ids = new Map<unknown, number>();
  const getId = (item: Value | Attribute | undefined): number => {
    if (!ids.has(item)) ids.set(item, ids.size);
    return ids.get(item) as number;
  };
  const nodesByKey = new Map<string, Node>();
  let count = 0;
  for (const node of graph) {
    if (!KNOWN_DOMAINS.includes(node.domain) || RANDOM.test(node.opType)) continue;
    const attributes = [...node.attributes].map(
      ([name, value]) => `${name}=${getAttributeKey(value) ?? `#${getId(value)}`}`,
    );
    const outputs = node.outputs.map((_, index) => node.hasOutput(index));
    const key = `${node.operator}(${node.inputs.map(getId)})${outputs} ${attributes.sort()}`;
    const duplicate = nodesByKey.get(key);
    if (!duplicate?.graph) {
      nodesByKey.set(key, node);
    } else if (!node.outputs.some((output) => output.isGraphOutput)) {
      replaceNode(node, duplicate.outputs);
      count++;
    }
  }
  return count;
}

/** Undefined for subgraphs and large tensors, which are not compared. */
function getAttributeKey({ type, value }: Attribute): string | undefined {
  if (type === "tensor") return getContentKey(value);
  if (type === "string" || type === "strings") return JSON.stringify(value);
  const isNumeric = type === "int" || type === "ints" || type === "float" || type === "floats";
  return isNumeric
    ? `${type}[${[value].flat().map((item) => (Object.is(item, -0) ? "-0" : item))}]`
    : undefined;
}
