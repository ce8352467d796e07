import type { GraphBuilder, Model, Node, Value } from "@longspan/ir";
import { RewriteError } from "../errors.js";
import type { Decline } from "./decline.js";
import {
  AttributePattern,
  getRootOperators,
  type Pattern,
  type PatternOps,
  patternOps,
  Variable,
} from "./pattern.js";
import type { AttributeCapture, Capture } from "./variables.js";

export type Captures = Record<string, Capture<unknown>>;

/** What `match` receives for each variable. */
export type Variables<C extends Captures> = {
  readonly [Name in keyof C]: C[Name] extends AttributeCapture<unknown> ? AttributePattern : Variable;
};

/** What `rewrite` receives for each variable. */
export type Bindings<C extends Captures> = {
  readonly [Name in keyof C]: Exclude<ReturnType<C[Name]["read"]>, Decline>;
};

export interface RewriteContext {
  readonly model: Model;
  /** The node that gives the pattern's first output. */
  readonly node: Node;
  /** The builder behind `op`, for initializers and operators that have no typed function. */
  readonly builder: GraphBuilder;
  /**
   * Calls `make` once in this run for each key, so that rewrites can share an analysis or new values. Its builder
   * adds nodes right after the key, where all of the key's readers can see them.
   */
  once<T>(key: Value, make: (key: Value, builder: GraphBuilder) => T): T;
}

/** A replacement for each output of the pattern. Undefined leaves that output as it is. */
export type Replacement = Value | readonly (Value | undefined)[];

export interface RuleDefinition<C extends Captures> {
  variables: C;
  /**
   * What to do when a value inside the match is also read outside it, so that its node would have to stay.
   * @default "decline"
   */
  sharedInnerValues?: "decline" | "keep";
  /** Called once. Commutative operators match in either order; an attribute that is not mentioned blocks a match. */
  match(op: PatternOps, variables: Variables<C>): Pattern | readonly Pattern[];
  /** After a decline, the nodes that it made are removed and the next way to match is tried. */
  rewrite(op: GraphBuilder["op"], bindings: Bindings<C>, context: RewriteContext): Replacement | Decline;
}

/** A compiled rule. It holds no state, so any number of runs can share it. */
export interface Rule {
  readonly name: string;
  readonly outputs: readonly Pattern[];
  readonly variables: Readonly<Record<string, Variable | AttributePattern>>;
  readonly sharedInnerValues: "decline" | "keep";
  rewrite(
    op: GraphBuilder["op"],
    bindings: Record<string, unknown>,
    context: RewriteContext,
  ): Replacement | Decline;
}

/**
 * Defines a rewrite.
 *
 * @example
 * const silu = rule("silu", {
 *   variables: { x: capture.value },
 *   match: (op, { x }) => op.Mul(x, op.Sigmoid(x)),
 *   rewrite: (op, { x }) => op.QuickGelu(x, { alpha: 1 }),
 * });
 */
export function rule<C extends Captures>(name: string, definition: RuleDefinition<C>): Rule {
  const variables = Object.fromEntries(
    Object.entries(definition.variables).map(([key, kind]) => [
      key,
      kind.of === "value" ? new Variable(kind) : new AttributePattern(kind),
    ]),
  );
  const outputs = [definition.match(patternOps, variables as Variables<C>)].flat();
  if (outputs.length === 0 || getRootOperators(outputs[0]).length === 0) {
    throw new RewriteError("invalid-rule", {
      where: `Rule "${name}"`,
      problem: "The pattern's first output must be the result of an operator.",
    });
  }
  const { sharedInnerValues = "decline", rewrite } = definition;
  return { name, outputs, variables, sharedInnerValues, rewrite: rewrite as Rule["rewrite"] };
}
