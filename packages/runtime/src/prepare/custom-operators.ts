import { attachSignatures, type Graph, getOpName, ModelError } from "@longspan/ir";
import type { Operator } from "../lowering/define-operator.js";
import { hasLowering } from "../lowering/index.js";

/**
 * Gives the nodes that call `operators` their schemas. A built-in operator cannot be replaced, since fusions and host
 * evaluation rely on its standard meaning.
 */
export function attachCustomOperators(graph: Graph, operators: readonly Operator[]): void {
  for (const operator of operators) {
    const { name, opType, domain = "" } = operator;
    if (
      getOpName({ opType, domain }) ||
      hasLowering(name) ||
      operators.some((other) => other !== operator && other.name === name)
    ) {
      const problem = `operators defines ${name}, which is already defined. Use another domain.`;
      throw new ModelError("invalid-model", { problem });
    }
  }
  attachSignatures(graph, operators);
}
