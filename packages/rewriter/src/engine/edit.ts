import type { Model, Node, Value } from "@longspan/ir";

/** Removes the producers and initializers of whichever of `values` are unused, and then what only they read. */
export function removeIfUnused(values: Iterable<Value | undefined>): void {
  const pending = [...values];
  while (pending.length > 0) {
    const value = pending.pop();
    if (!value || value.isUsed) continue;
    const node = value.producer;
    if (node?.graph && !node.outputs.some((output) => output.isUsed)) {
      pending.push(...node.inputs, ...node.getCapturedValues());
      node.graph.remove(node);
    } else if (value.initializer && !value.isGraphInput) {
      value.graph?.removeInitializer(value);
    }
  }
}

/** Redirects the uses of each value to its replacement, which takes over what is known of its type. */
export function replaceValues(values: readonly Value[], replacements: readonly (Value | undefined)[]): void {
  for (const [index, value] of values.entries()) {
    const replacement = replacements[index];
    if (!replacement) continue;
    replacement.dtype ??= value.dtype;
    replacement.shape ??= value.shape;
    value.replaceAllUsesWith(replacement);
  }
  removeIfUnused(values);
}

export function replaceNode(node: Node, replacements: readonly (Value | undefined)[]): void {
  replaceValues(node.outputs, replacements);
}

/** Imports version 1 of an operator set, unless the model has it. */
export function requireDomain(model: Model, domain: string): void {
  if (!model.opsets.has(domain)) model.opsets.set(domain, 1);
}
