// The checks after a structural match: constants, attributes, the kinds of variables, and sharing.

import {
  type Attribute,
  type DataType,
  getDataTypeCode,
  type Literal,
  type Node,
  type Value,
} from "@longspan/ir";
import { Decline, decline } from "./decline.js";
import type { Match } from "./matcher.js";
import { AttributePattern, type NodePattern, Variable } from "./pattern.js";
import type { Rule } from "./rule.js";
import { getConstantScalar, getConstantVector } from "./variables.js";

/** The relative tolerance between a constant and a non-integer literal: about the rounding error of its dtype. */
const TOLERANCES: Partial<Record<DataType, number>> = { float16: 1e-3, bfloat16: 8e-3 };
const DEFAULT_TOLERANCE = 1e-5;

/** The values for `rewrite`, or the first condition that fails. */
export function readBindings(rule: Rule, match: Match): Record<string, unknown> | Decline {
  for (const [literal, value] of match.literals) {
    if (!matchesLiteral(value, literal)) return decline`${value} is not the constant ${literal}`;
  }
  const attributes = new Map<AttributePattern, Attribute | undefined>();
  for (const [pattern, node] of match.nodes) {
    const failure = checkAttributes(pattern, node, attributes);
    if (failure) return failure;
  }
  const bindings: Record<string, unknown> = {};
  for (const [name, variable] of Object.entries(rule.variables)) {
    const bound =
      variable instanceof Variable
        ? readValue(name, variable, match.values.get(variable))
        : variable.capture?.read(attributes.get(variable));
    if (bound instanceof Decline) return bound;
    bindings[name] = bound;
  }
  return bindings;
}

function readValue(name: string, { capture }: Variable, value: Value | undefined): unknown {
  if (value) return capture.read(value);
  return capture.isOptional
    ? undefined
    : decline`the variable ${name} is not optional, but nothing matched it`;
}

function matchesLiteral(value: Value, literal: Literal): boolean {
  const tolerance = (value.dtype && TOLERANCES[value.dtype]) ?? DEFAULT_TOLERANCE;
  const isClose = (actual: number | undefined, expected: number): boolean =>
    actual === expected ||
    (!Number.isInteger(expected) && Math.abs(Number(actual) / expected - 1) <= tolerance);
  if (typeof literal !== "object") return isClose(getConstantScalar(value), Number(literal));
  const actual = getConstantVector(value);
  return actual?.length === literal.length && literal.every((expected, i) => isClose(actual[i], expected));
}

function checkAttributes(
  pattern: NodePattern,
  node: Node,
  captured: Map<AttributePattern, Attribute | undefined>,
): Decline | undefined {
  for (const name of node.attributes.keys()) {
    if (!Object.hasOwn(pattern.attributes, name)) {
      return decline`${node} has the attribute ${name}, which the pattern omits`;
    }
  }
  for (const [name, specified] of Object.entries(pattern.attributes)) {
    const attribute = node.attributes.get(name);
    let expected = specified;
    if (specified instanceof AttributePattern) {
      if (specified.capture && !captured.has(specified)) captured.set(specified, attribute);
      expected = specified.capture ? captured.get(specified)?.value : specified.absentOr;
      if (!specified.capture && (!attribute || expected === undefined)) continue;
    }
    if (typeof expected === "string" && pattern.schema.attributes?.[name] === "dtype") {
      expected = getDataTypeCode(expected as DataType);
    }
    if (!isSameAttributeValue(attribute, expected)) {
      return decline`${node} has ${name} = ${attribute?.value ?? "none"}, not ${expected ?? "none"}`;
    }
  }
  return undefined;
}

function isSameAttributeValue(attribute: Attribute | undefined, expected: unknown): boolean {
  const normalize = (item: unknown): unknown => {
    if (attribute?.type === "float" || attribute?.type === "floats") return Math.fround(Number(item));
    return typeof item === "bigint" || typeof item === "boolean" ? Number(item) : item;
  };
  const [left, right] = [attribute?.value, expected].map((value) => [value].flat().map(normalize));
  return left.length === right.length && left.every((item, i) => item === right[i]);
}

/** Finds a value that would outlive the rewrite. A Shape that reads one does not count: it needs no elements. */
export function checkInnerValues(match: Match, outputs: readonly (Value | undefined)[]): Decline | undefined {
  const inner = new Set(match.nodes.values());
  for (const node of inner) {
    for (const value of node.outputs) {
      if (outputs.includes(value)) continue;
      if (value.isGraphOutput)
        return decline`${value} is inside the match but is also an output of the graph`;
      const externalConsumer = value.consumers.find(
        (reader) => !inner.has(reader) && reader.operator !== "Shape",
      );
      if (externalConsumer)
        return decline`${value} is inside the match but is also read by ${externalConsumer}`;
    }
  }
  return undefined;
}
