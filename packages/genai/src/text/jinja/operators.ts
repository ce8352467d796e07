// Python's binary operators and slices.
import { TracedText } from "../traced-text.js";
import { concatenate, toText } from "./format.js";
import {
  compare,
  contains,
  createTuple,
  fail,
  getLength,
  getTypeName,
  isEqual,
  isNumeric,
  requireNumber,
  toList,
  type Value,
} from "./values.js";

export const COMPARISONS: Record<string, (a: Value, b: Value) => boolean> = {
  "==": isEqual,
  "!=": (a, b) => !isEqual(a, b),
  "<": (a, b) => compare(a, b) < 0,
  "<=": (a, b) => compare(a, b) <= 0,
  ">": (a, b) => compare(a, b) > 0,
  ">=": (a, b) => compare(a, b) >= 0,
  in: (a, b) => contains(b, a),
  "not in": (a, b) => !contains(b, a),
};

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "//": (a, b) => Math.floor(a / b),
  "%": (a, b) => (a % b) + ((a % b) * b < 0 ? b : 0),
  "**": (a, b) => a ** b,
};

/** The result of `safe`. Adding a plain string to it escapes that string as HTML, even without autoescaping. */
export class Markup extends TracedText {
  constructor({ value, origins }: TracedText) {
    super(value, origins);
  }
}

export function escapeHtml(value: Value): Markup {
  if (value instanceof Markup) return value;
  const names: Record<string, string> = { "&": "amp", "<": "lt", ">": "gt", '"': "#34", "'": "#39" };
  return new Markup(
    toText(value).map((text) => text.replace(/[&<>"']/g, (character) => `&${names[character]};`)),
  );
}

export function applyOperator(operator: string, a: Value, b: Value): Value {
  if (operator === "~") return concatenate([a, b]);
  if (typeof a === "bigint" && typeof b === "bigint" && "+-*".includes(operator)) {
    return operator === "*" ? a * b : a + (operator === "+" ? b : -b);
  }
  if (isNumeric(a) && isNumeric(b)) {
    const result = ARITHMETIC[operator](Number(a), Number(b));
    if (!Number.isFinite(result)) fail(`${a} ${operator} ${b} is not finite.`);
    const isFloat = typeof a === "number" || typeof b === "number" || operator === "/";
    return isFloat || !Number.isInteger(result) ? result : BigInt(result);
  }
  if (operator === "*" && typeof a === "bigint") return applyOperator(operator, b, a);
  if (a instanceof TracedText && operator === "%")
    return formatPercent(a, getTypeName(b) === "tuple" ? toList(b) : [b]);
  if (a instanceof TracedText || Array.isArray(a)) {
    let operands: Value[] | undefined;
    if (operator === "+" && getTypeName(a) === getTypeName(b)) operands = [a, b];
    if (operator === "*" && typeof b === "bigint") operands = new Array(Math.max(Number(b), 0)).fill(a);
    if (operands?.some((operand) => operand instanceof Markup))
      return new Markup(concatenate(operands.map(escapeHtml)));
    if (operands) return createLike(a, Array.isArray(a) ? operands.flatMap(toList) : operands);
  }
  return fail(`The operator ${operator} does not apply to ${getTypeName(a)} and ${getTypeName(b)}.`);
}

/** A sequence of the same type as `model`. */
function createLike(model: Value, items: Value[]): Value {
  if (model instanceof TracedText) return concatenate(items);
  return getTypeName(model) === "tuple" ? createTuple(items) : items;
}

/** Replaces each match of a global pattern. */
export function substitute(
  text: TracedText,
  pattern: RegExp,
  replace: (match: RegExpMatchArray) => Value,
): TracedText {
  const segments: Value[] = [];
  let start = 0;
  for (const match of text.value.matchAll(pattern)) {
    segments.push(text.slice(start, match.index), replace(match));
    start = match.index + match[0].length;
  }
  return concatenate([...segments, text.slice(start)]);
}

export function formatPercent(format: TracedText, args: readonly Value[]): TracedText {
  let index = 0;
  return substitute(format, /%(0?)(\d*)(?:\.(\d+))?(.)/g, ([directive, zero, width, precision, type]) => {
    if (type === "%") return toText(type);
    if (index === args.length || !"sdif".includes(type))
      fail(`Cannot format ${directive} in "${format.value}".`);
    const value = args[index++];
    const formatNumber = (number: number): string =>
      type === "f" ? number.toFixed(Number(precision ?? 6)) : String(Math.trunc(number));
    const text = toText(type === "s" ? value : formatNumber(requireNumber(value)));
    return text.map((digits) => digits.padStart(Number(width), zero || " "));
  });
}

export function getSlice(sequence: Value, start: Value, stop: Value, step: Value): Value {
  if (!(sequence instanceof TracedText || Array.isArray(sequence))) {
    return sequence === undefined ? fail("Cannot slice an undefined value.") : undefined;
  }
  const length = getLength(sequence);
  const stride = requireNumber(step ?? 1) || fail("A slice's step cannot be 0.");
  const [min, max] = stride > 0 ? [0, length] : [-1, length - 1];
  const clamp = (bound: Value, fallback: number): number => {
    if (bound === null) return fallback;
    const index = requireNumber(bound);
    return Math.min(Math.max(index < 0 ? index + length : index, min), max);
  };
  const [first, end] = [clamp(start, stride > 0 ? min : max), clamp(stop, stride > 0 ? max : min)];
  if (sequence instanceof TracedText && stride === 1 && length === sequence.value.length)
    return sequence.slice(first, end);
  const items = toList(sequence);
  const count = Math.ceil((end - first) / stride);
  return createLike(
    sequence,
    Array.from({ length: count }, (_, index) => items[first + index * stride]),
  );
}
