import { type Graph, ModelError, type Value, viewAsNumbers } from "@longspan/ir";
import type { Tensors } from "./feeds.js";

/**
 * The names of the inputs whose row sums give a GroupQueryAttention its lengths, where it has no `attention_bias`.
 * A length can only mask the end of a row, so these masks must be right-padded.
 */
export function findLengthMasks(graph: Graph): string[] {
  const sources = new Set<Value | undefined>();
  for (const node of graph.allNodes()) {
    if (node.operator === "com.microsoft.GroupQueryAttention" && !node.optionalInput("attention_bias"))
      sources.add(node.optionalInput("seqlens_k"));
  }
  const summed = new Set<Value | undefined>();
  // A Set's iterator also visits what is added to it.
  for (const value of sources) {
    const node = value?.producer;
    if (!node || node.operator === "Shape") continue;
    if (node.operator === "ReduceSum" || (node.operator === "Cast" && summed.has(value)))
      summed.add(node.input(0));
    for (const input of node.inputs) sources.add(input);
  }
  return graph.inputs
    .filter((input) => summed.has(input) && input.shape?.length === 2)
    .map(({ name }) => name);
}

export function checkRightPadding(maskNames: readonly string[], feeds: Tensors): void {
  for (const name of maskNames.filter((key) => Object.hasOwn(feeds, key))) {
    const [values, width] = [viewAsNumbers(feeds[name]), feeds[name].shape[1]];
    for (let index = 1; index < values.length; index++) {
      if (index % width === 0 || values[index] === 0 || values[index - 1] !== 0) continue;
      throw new ModelError("invalid-input", {
        problem: `Row ${Math.floor(index / width)} of "${name}" has left padding or a hole: column ${index % width} is not 0, but follows a 0.`,
        hint: "GroupQueryAttention supports only right padding. Pad on the right, or run each sequence by itself.",
      });
    }
  }
}
