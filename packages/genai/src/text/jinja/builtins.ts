// Jinja's tests, filters and global functions, with those that transformers adds or replaces.
import { TracedText } from "../traced-text.js";
import { concatenate, formatJson, toText } from "./format.js";
import {
  capitalize,
  defineMethod,
  findEntry,
  getItem,
  type Method,
  STRING_METHODS,
  splitLines,
} from "./methods.js";
import { applyOperator, COMPARISONS, escapeHtml, formatPercent, getSlice, Markup } from "./operators.js";
import { strftime } from "./strftime.js";
import {
  type Callable,
  compare,
  createGenerator,
  Dict,
  fail,
  getLength,
  getTypeName,
  isEqual,
  isNumeric,
  isTrue,
  Namespace,
  requireNumber,
  requireText,
  toList,
  type Value,
} from "./values.js";

/** The limit of Jinja's sandbox. */
const MAX_RANGE_LENGTH = 100_000;

function defineTypeTest(...types: string[]): (value: Value) => boolean {
  return (value) => types.includes(getTypeName(value));
}

const isIterable = defineTypeTest("str", "list", "tuple", "dict", "undefined");

const TESTS: Record<string, (value: Value, argument: Value) => boolean> = {
  ...COMPARISONS,
  eq: isEqual,
  equalto: isEqual,
  ne: COMPARISONS["!="],
  lt: COMPARISONS["<"],
  lessthan: COMPARISONS["<"],
  le: COMPARISONS["<="],
  gt: COMPARISONS[">"],
  greaterthan: COMPARISONS[">"],
  ge: COMPARISONS[">="],
  sameas: Object.is,
  defined: (value) => value !== undefined,
  undefined: (value) => value === undefined,
  none: (value) => value === null,
  true: (value) => value === true,
  false: (value) => value === false,
  boolean: defineTypeTest("bool"),
  integer: defineTypeTest("int"),
  float: defineTypeTest("float"),
  number: isNumeric,
  string: defineTypeTest("str"),
  mapping: defineTypeTest("dict"),
  callable: defineTypeTest("function", "undefined"),
  iterable: isIterable,
  sequence: isIterable,
  odd: (value) => Math.abs(requireNumber(value) % 2) === 1,
  even: (value) => requireNumber(value) % 2 === 0,
  divisibleby: (value, divisor) => requireNumber(value) % requireNumber(divisor) === 0,
  lower: (value) => /^\P{Cased}*(\p{Ll}\P{Cased}*)+$/u.test(toText(value).value),
  upper: (value) => /^\P{Cased}*(\p{Lu}\P{Cased}*)+$/u.test(toText(value).value),
};

export function applyTest(name: string, value: Value, argument?: Value): boolean {
  return (findEntry(TESTS, name) ?? fail(`There is no test "${name}".`))(value, argument);
}

/** Follows a dotted path, such as `function.name`. Without one, it is the item itself. */
function getPath(item: Value, path: Value): Value {
  const keys = path === undefined || path === null ? [] : toText(path).value.split(".");
  return keys.reduce((object, key) => getItem(object, /^\d+$/.test(key) ? BigInt(key) : toText(key)), item);
}

function getSortKey(item: Value, isCaseSensitive: Value, path: Value): Value {
  const key = getPath(item, path);
  return key instanceof TracedText && !isTrue(isCaseSensitive) ? toText(key.value.toLowerCase()) : key;
}

function sortItems(items: Value, isReversed: Value, isCaseSensitive: Value, path: Value): Value[] {
  const getKey = (item: Value): Value[] => [getSortKey(item, isCaseSensitive, path)];
  return [...toList(items)].sort((a, b) => compare(getKey(a), getKey(b)) * (isTrue(isReversed) ? -1 : 1));
}

function defineSelection(expected: boolean, subject: "item" | "attribute"): Method<Value> {
  return (items) => (args) => {
    const [path, test, argument] = subject === "item" ? [null, ...args] : args;
    const passes = (value: Value): boolean =>
      test ? applyTest(toText(test).value, value, argument) : isTrue(value);
    return createGenerator(
      isTrue(items) ? toList(items).filter((item) => passes(getPath(item, path)) === expected) : [],
    );
  };
}

function parseNumber(value: Value): number | undefined {
  if (value === undefined || isNumeric(value)) return requireNumber(value);
  const text = toText(value).value.trim();
  return /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

/** A number of spaces, or the text itself. */
function getIndentation(width: Value): string {
  return width instanceof TracedText ? width.value : " ".repeat(Math.max(requireNumber(width), 0));
}

function requireDict(value: Value): Dict {
  return value instanceof Dict ? value : fail(`Expected a dict, got ${getTypeName(value)}.`);
}

const countItems = defineMethod<Value>("", (value) => BigInt(getLength(value)));
const applyDefault = defineMethod<Value>(
  "default_value boolean",
  (value, fallback = toText(""), isBoolean) =>
    value === undefined || (isTrue(isBoolean) && !isTrue(value)) ? fallback : value,
);

const FILTERS: Record<string, Method<Value>> = {
  trim: (value) => STRING_METHODS.strip(toText(value)),
  upper: (value) => STRING_METHODS.upper(toText(value)),
  lower: (value) => STRING_METHODS.lower(toText(value)),
  capitalize: (value) => STRING_METHODS.capitalize(toText(value)),
  replace: (value) => (args, keywords) =>
    STRING_METHODS.replace(toText(value))(
      args.map((arg, index) => (index < 2 ? toText(arg) : arg)),
      keywords,
    ),
  title: defineMethod("", (value) => toText(value).map((text) => text.replace(/[^-\s({[<]+/g, capitalize))),
  format: (value) => (args) => formatPercent(toText(value), args),
  string: defineMethod("", toText),
  safe: defineMethod("", (value) => new Markup(toText(value))),
  escape: defineMethod("", escapeHtml),
  e: defineMethod("", escapeHtml),
  indent: defineMethod("width first blank", (value, width = 4, first, blank) => {
    const indentation = getIndentation(width);
    const lines = splitLines(requireText(value)).map((line, index) =>
      isTrue(index === 0 ? first : line.value !== "" || blank) ? concatenate([indentation, line]) : line,
    );
    return concatenate(lines, "\n");
  }),
  tojson: defineMethod(
    "ensure_ascii indent separators sort_keys",
    (value, ascii, width, separators, sortKeys) => {
      const indent = width === undefined || width === null ? undefined : getIndentation(width);
      return formatJson(value, {
        ensureAscii: isTrue(ascii),
        sortKeys: isTrue(sortKeys),
        indent,
        separators: separators ? toList(separators) : [indent === undefined ? ", " : ",", ": "],
      });
    },
  ),
  default: applyDefault,
  d: applyDefault,
  int: defineMethod("default", (value, fallback = 0n) => {
    const number = parseNumber(value);
    return number === undefined ? fallback : BigInt(Math.trunc(number));
  }),
  float: defineMethod("default", (value, fallback = 0) => parseNumber(value) ?? fallback),
  abs: defineMethod("", (value) => applyOperator("*", value, requireNumber(value) < 0 ? -1n : 1n)),
  round: defineMethod("precision", (value, precision = 0) => {
    const [number, digitCount] = [requireNumber(value), requireNumber(precision)];
    // Only an odd multiple of 2^-(digitCount + 1) is an exact tie, which goes to the even digit.
    const isTie = Math.abs(number * 2 ** (digitCount + 1)) % 2 === 1;
    const rounded = isTie ? (2 * Math.round((number * 10 ** digitCount) / 2)) / 10 ** digitCount : number;
    return typeof value === "number" ? Number(rounded.toFixed(digitCount)) : value;
  }),
  length: countItems,
  count: countItems,
  list: defineMethod("", (value) => [...toList(value)]),
  first: defineMethod("", (value) => toList(value)[0]),
  last: defineMethod("", (value) => toList(value).at(-1)),
  reverse: defineMethod("", (value) =>
    getSlice(value instanceof TracedText ? value : toList(value), null, null, -1),
  ),
  join: defineMethod("d attribute", (items, separator, path) =>
    concatenate(
      toList(items).map((item) => getPath(item, path)),
      separator,
    ),
  ),
  items: defineMethod("", (value) => createGenerator(value === undefined ? [] : requireDict(value).items())),
  sort: defineMethod("reverse case_sensitive attribute", sortItems),
  dictsort: defineMethod("case_sensitive by reverse", (dict, isCaseSensitive, by, isReversed) =>
    sortItems(requireDict(dict).items(), isReversed, isCaseSensitive, toText(by).value === "value" ? 1n : 0n),
  ),
  min: defineMethod(
    "case_sensitive attribute",
    (items, isCaseSensitive, path) => sortItems(items, false, isCaseSensitive, path)[0],
  ),
  max: defineMethod(
    "case_sensitive attribute",
    (items, isCaseSensitive, path) => sortItems(items, true, isCaseSensitive, path)[0],
  ),
  sum: defineMethod("attribute start", (items, path, start = 0n) =>
    toList(items).reduce((sum, item) => applyOperator("+", sum, getPath(item, path)), start),
  ),
  unique: defineMethod("case_sensitive attribute", (items, isCaseSensitive, path) => {
    const entries = toList(items).map((item, index) => [getSortKey(item, isCaseSensitive, path), index]);
    const firstIndices = new Dict([...entries].reverse());
    return createGenerator(toList(items).filter((_, index) => firstIndices.get(entries[index][0]) === index));
  }),
  select: defineSelection(true, "item"),
  reject: defineSelection(false, "item"),
  selectattr: defineSelection(true, "attribute"),
  rejectattr: defineSelection(false, "attribute"),
  map:
    (items) =>
    ([filter, ...args], keywords) => {
      const mapItem = (item: Value): Value => {
        if (filter) return getFilter(toText(filter).value, item)(args, keywords);
        const value = getPath(item, keywords.get("attribute"));
        return value === undefined ? (keywords.get("default") ?? value) : value;
      };
      return createGenerator(isTrue(items) ? toList(items).map(mapItem) : []);
    },
};

/** The filter, applied to `value`. Tests with an argument are parsed as filters named `is NAME` or `is not NAME`. */
export function getFilter(name: string, value: Value): Callable {
  const [, negation, test] = /^is (not )?(.*)/.exec(name) ?? [];
  if (test) return ([argument]) => applyTest(test, value, argument) === !negation;
  return (findEntry(FILTERS, name) ?? fail(`There is no filter "${name}".`))(value);
}

export function createDict([source]: Value[], keywords: Map<string, Value>): Dict {
  const entries = source instanceof Dict ? source.items() : toList(source);
  return new Dict([...entries, ...Array.from(keywords, ([key, value]) => [toText(key), value])]);
}

export const GLOBALS: Record<string, Value> = {
  true: true,
  True: true,
  false: false,
  False: false,
  none: null,
  None: null,
  dict: createDict,
  namespace: (args, keywords) =>
    new Namespace(
      createDict(args, keywords)
        .items()
        .map(([key, value]) => [toText(key).value, value]),
    ),
  range(args) {
    const [start, stop, step = 1] = (args.length === 1 ? [0, ...args] : args).map(requireNumber);
    const length = Math.ceil((stop - start) / step);
    if (!step || length > MAX_RANGE_LENGTH)
      fail(`A range needs a step and at most ${MAX_RANGE_LENGTH} items.`);
    return Array.from({ length }, (_, index) => BigInt(start + index * step));
  },
  raise_exception: ([message]) => fail(toText(message).value),
  strftime_now: ([format]) => requireText(format).map((text) => strftime(new Date(), text)),
};
