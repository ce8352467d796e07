import { type Attribute, elementCount, toNumbers, type Value } from "@longspan/ir";
import { type Decline, decline } from "./decline.js";

/** What a pattern variable accepts, and what `rewrite` receives for it. */
export type Capture<T> = ValueCapture<T> | AttributeCapture<T>;

export interface ValueCapture<T> {
  readonly of: "value";
  /** It may stand for an omitted input, or be in an alternative that was not taken. */
  readonly isOptional: boolean;
  read(value: Value): T | Decline;
}

export interface AttributeCapture<T> {
  readonly of: "attribute";
  /** Also called, with undefined, when the variable is in an alternative that was not taken. */
  read(attribute: Attribute | undefined): T | Decline;
}

/** The number in a constant of one element. Past rank 1 it could raise the rank of a result, so it is rejected. */
export function getConstantScalar(value: Value): number | undefined {
  const host = value.constant;
  return host && host.shape.length <= 1 && elementCount(host.shape) === 1 ? toNumbers(host)[0] : undefined;
}

/** The numbers in a constant scalar or vector. */
export function getConstantVector(value: Value): number[] | undefined {
  const host = value.constant;
  return host && host.shape.length <= 1 ? toNumbers(host) : undefined;
}

function createValueCapture<T>(read: (value: Value) => T | Decline): ValueCapture<T> {
  return { of: "value", isOptional: false, read };
}

function createAttributeCapture<T>(type: Attribute["type"], convert: (value: never) => T) {
  return <Fallback extends T | undefined = undefined>(
    fallback?: Fallback,
  ): AttributeCapture<T | Fallback> => ({
    of: "attribute",
    read(attribute) {
      if (!attribute) return fallback as Fallback;
      return attribute.type === type
        ? convert(attribute.value as never)
        : decline`an attribute is not of type ${type}`;
    },
  });
}

/** The kinds of variable. An attribute that a node lacks takes the fallback. */
export const capture = {
  value: createValueCapture((value) => value),
  scalar: createValueCapture(
    (value) => getConstantScalar(value) ?? decline`${value} is not a constant scalar`,
  ),
  vector: createValueCapture(
    (value) => getConstantVector(value) ?? decline`${value} is not a constant vector`,
  ),
  optional: <T>(inner: ValueCapture<T>): ValueCapture<T | undefined> => ({ ...inner, isOptional: true }),
  int: createAttributeCapture<number>("int", Number),
  float: createAttributeCapture<number>("float", Number),
  string: createAttributeCapture<string>("string", String),
  ints: createAttributeCapture("ints", (values: readonly number[]) => values.map(Number)),
};
