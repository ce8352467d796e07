import { findInputIndex, getSignature, ModelError, type OperatorSignature, type OpName } from "@longspan/ir";
import type { Lowering } from "../plan/lowering.js";

/** An operator's schema, with its state, and its shape inference and lowering. */
export interface OperatorDefinition extends OperatorSignature, Lowering {}

/** An operator that the runtime can execute. Make one with {@link defineOperator}. */
export interface Operator extends OperatorDefinition {
  /** As `Node.operator`: `DOMAIN.OP_TYPE`, or the op type alone in the default domain. */
  readonly name: string;
}

export interface OperatorOptions {
  /** Operators that the model uses besides the built-in ones. */
  operators?: readonly Operator[];
}

/**
 * Defines an operator for the `operators` option of `Session.create`, `createEngine` and `loadModel`.
 * Throws `invalid-model` if the definition refers to an input that its schema lacks.
 *
 * @example
 * const copy = defineOperator({
 *   domain: "com.example",
 *   opType: "Copy",
 *   inputs: ["x"],
 *   infer: (context) => [context.getType("x")],
 *   lower: (context) => context.forward(0, "x"),
 * });
 */
export function defineOperator(definition: OperatorDefinition): Operator {
  const { domain, opType, inputs, needsValues = [], state = {} } = definition;
  const name = domain ? `${domain}.${opType}` : opType;
  const unknown = [...needsValues, ...Object.keys(state)].find(
    (key) => typeof key === "string" && findInputIndex(definition, key) < 0,
  );
  if (unknown !== undefined) {
    const problem = `The definition of ${name} refers to the input "${unknown}", but its inputs are [${inputs.join(", ")}].`;
    throw new ModelError("invalid-model", { problem });
  }
  return { ...definition, name };
}

/** Defines operators whose schema and inference are in `@longspan/ir`. */
export function defineOnnxOperators(lowerings: Partial<Record<OpName, Lowering>>): Operator[] {
  return Object.entries(lowerings).map(([opName, lowering]) =>
    defineOperator({ ...getSignature(opName as OpName), ...lowering }),
  );
}
