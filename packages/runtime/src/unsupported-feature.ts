import { ModelError, type Node } from "@longspan/ir";

export function createUnsupportedFeatureError(node: Node, description: string): ModelError {
  return new ModelError("unsupported-feature", {
    node,
    problem: `Longspan does not support ${description}.`,
  });
}
