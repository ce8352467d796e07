import { createOps, type Literal, type OpCall, type Ops } from "@longspan/ir";
import { type AttributeCapture, capture, type ValueCapture } from "./variables.js";

/** Describes a value. One pattern used twice matches the same value at both uses. */
export type Pattern = Variable | OutputPattern | Alternatives | NamedPattern;

/** A number or an array stands for a constant that is close to it. */
export type PatternInput = Pattern | Literal;

export class Variable {
  readonly kind = "variable";

  constructor(readonly capture: ValueCapture<unknown>) {}

  /** Matches `pattern`, and captures the value that it matched. */
  as(pattern: Pattern): Pattern {
    return new NamedPattern(this, pattern);
  }
}

export class NamedPattern {
  readonly kind = "named";

  constructor(
    readonly variable: Variable,
    readonly pattern: Pattern,
  ) {}
}

export class OutputPattern {
  readonly kind = "output";

  constructor(
    readonly node: NodePattern,
    readonly index: number,
  ) {}
}

export class Alternatives {
  readonly kind = "alternatives";

  constructor(readonly options: readonly PatternInput[]) {}
}

export interface NodePattern extends OpCall<PatternInput> {
  readonly operator: string;
}

/** Stands for an attribute: a variable, or a test. */
export class AttributePattern {
  constructor(
    readonly capture?: AttributeCapture<unknown>,
    readonly absentOr?: unknown,
  ) {}
}

/** Matches an attribute whatever it is, or its absence. */
export const anything = new AttributePattern();

/** Matches an attribute that has this value or is absent; for stating an operator's default. */
export function absentOr(value: number | string | readonly number[]): AttributePattern {
  return new AttributePattern(undefined, value);
}

/** Matches any value, or an omitted input, and captures nothing. */
export function anyInput(): Pattern {
  return new Variable(capture.optional(capture.value));
}

/** The first option that lets the entire rule apply. */
export function either(...options: PatternInput[]): Pattern {
  return new Alternatives(options);
}

/** `wrap(inner)`, or `inner` alone. */
export function maybe(inner: Pattern, wrap: (inner: Pattern) => Pattern): Pattern {
  return either(wrap(inner), inner);
}

export type PatternOps = Ops<PatternInput, Pattern, AttributePattern>;

export const patternOps: PatternOps = /* @__PURE__ */ createOps<PatternInput, Pattern, AttributePattern>(
  (call) => {
    const node = { ...call, operator: call.domain ? `${call.domain}.${call.opType}` : call.opType };
    const requestedCount = typeof call.outputs === "number" ? call.outputs : call.outputs?.length;
    const count = requestedCount ?? Math.max(call.schema.outputs ?? 1, 4);
    return Array.from({ length: count }, (_, index) => new OutputPattern(node, index));
  },
);

export function isPattern(input: PatternInput): input is Pattern {
  return typeof input === "object" && !Array.isArray(input);
}

/** The operators that can produce a value that matches. */
export function getRootOperators(input: PatternInput): string[] {
  if (!isPattern(input) || input.kind === "variable") return [];
  if (input.kind === "output") return [input.node.operator];
  return input.kind === "named" ? getRootOperators(input.pattern) : input.options.flatMap(getRootOperators);
}
