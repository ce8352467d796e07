// The attributes and items of values: the methods of `str`, `dict` and `list` that change nothing.
import { TracedText } from "../traced-text.js";
import { concatenate, toText } from "./format.js";
import { getSlice, substitute } from "./operators.js";
import {
  type Callable,
  Dict,
  fail,
  getLength,
  isEqual,
  Namespace,
  requireNumber,
  requireText,
  toList,
  type Value,
} from "./values.js";

/** Builds a function of `self` that takes positional and keyword arguments. */
export type Method<T> = (self: T) => Callable;

/** `parameters` are the names, separated by spaces, of the arguments that `body` takes after `self`. */
export function defineMethod<T>(parameters: string, body: (self: T, ...args: Value[]) => Value): Method<T> {
  const names = parameters.match(/\w+/g) ?? ([] as string[]);
  return (self) => (args, keywords) => {
    if (args.length > names.length || [...keywords.keys()].some((name) => !names.includes(name))) {
      fail(`Expected no arguments other than (${names.join(", ")}).`);
    }
    return body(
      self,
      ...names.map((name, index) => (index < args.length ? args[index] : keywords.get(name))),
    );
  };
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: Python counts the separators U+001C to U+001F as whitespace.
const WORDS = /[^\p{White_Space}\x1c-\x1f]+/gu;
// biome-ignore lint/suspicious/noControlCharactersInRegex: They also end lines.
const LINE_ENDS = /\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/g;

function defineStrip(sides: "left" | "right" | "both"): Method<TracedText> {
  return defineMethod("chars", (text, chars) => {
    const { value } = text;
    const isStripped = (character: string): boolean =>
      chars === undefined || chars === null
        ? character.search(WORDS) < 0
        : requireText(chars).value.includes(character);
    const getWidth = (index: number): number => ((value.codePointAt(index) ?? 0) > 0xffff ? 2 : 1);
    let [start, end] = [0, value.length];
    while (sides !== "right" && start < end && isStripped(value.slice(start, start + getWidth(start)))) {
      start += getWidth(start);
    }
    while (sides !== "left" && start < end && isStripped(value.slice(end - getWidth(end - 2), end))) {
      end -= getWidth(end - 2);
    }
    return text.slice(start, end);
  });
}

/** Splits at up to `maxCount` separators, or at all if it is negative. */
function splitText(
  text: TracedText,
  separator: Value,
  maxCount: Value,
  from: "left" | "right" = "left",
): TracedText[] {
  const { value } = text;
  const ranges: [number, number][] = [];
  if (separator === undefined || separator === null) {
    for (const { 0: word, index } of value.matchAll(WORDS)) ranges.push([index, index + word.length]);
  } else {
    const pattern = requireText(separator).value || fail("The separator is empty.");
    const reverse = (input: string): string => input.split("").reverse().join("");
    const segments =
      from === "left" ? value.split(pattern) : reverse(value).split(reverse(pattern)).reverse();
    for (const { length } of segments) {
      const start = ranges.length > 0 ? ranges[ranges.length - 1][1] + pattern.length : 0;
      ranges.push([start, start + length]);
    }
  }
  const count = requireNumber(maxCount ?? -1);
  if (count >= 0 && count < ranges.length) {
    if (from === "left") ranges.splice(count, ranges.length, [ranges[count][0], value.length]);
    else ranges.splice(0, ranges.length - count, [0, ranges[ranges.length - count - 1][1]]);
  }
  return ranges.map(([start, end]) => text.slice(start, end));
}

/** Has an empty last line if the text ends with a line end. */
export function splitLines(text: TracedText): TracedText[] {
  const newline = toText("\n");
  return splitText(
    substitute(text, LINE_ENDS, () => newline),
    newline,
    -1,
  );
}

export function capitalize(word: string): string {
  return word.toLowerCase().replace(/^./u, (first) => first.toUpperCase());
}

function defineAffixTest(method: "startsWith" | "endsWith"): Method<TracedText> {
  return defineMethod("affix", (text, affix) =>
    (Array.isArray(affix) ? affix : [affix]).some((item) => text.value[method](requireText(item).value)),
  );
}

function defineFind(method: "indexOf" | "lastIndexOf"): Method<TracedText> {
  return defineMethod("sub", (text, sub) => {
    const index = text.value[method](requireText(sub).value);
    return BigInt(index < 0 ? index : getLength(text.slice(0, index)));
  });
}

export const STRING_METHODS: Record<string, Method<TracedText>> = {
  strip: defineStrip("both"),
  lstrip: defineStrip("left"),
  rstrip: defineStrip("right"),
  upper: defineMethod("", (text) => text.map((value) => value.toUpperCase())),
  lower: defineMethod("", (text) => text.map((value) => value.toLowerCase())),
  capitalize: defineMethod("", (text) => text.map(capitalize)),
  title: defineMethod("", (text) => text.map((value) => value.replace(/\p{Cased}+/gu, capitalize))),
  startswith: defineAffixTest("startsWith"),
  endswith: defineAffixTest("endsWith"),
  find: defineFind("indexOf"),
  rfind: defineFind("lastIndexOf"),
  count: defineMethod("sub", (text, sub) => BigInt(splitText(text, sub, -1).length - 1)),
  isdigit: defineMethod("", (text) => /^\p{Nd}+$/u.test(text.value)),
  split: defineMethod("sep maxsplit", (text, separator, count) => splitText(text, separator, count)),
  rsplit: defineMethod("sep maxsplit", (text, separator, count) =>
    splitText(text, separator, count, "right"),
  ),
  splitlines: defineMethod("", (text) =>
    splitLines(text).filter((line, i, all) => line.value || i < all.length - 1),
  ),
  join: defineMethod("iterable", (text, items) => concatenate(toList(items).map(requireText), text)),
  replace: defineMethod("old new count", (text, old, replacement, count) =>
    concatenate(splitText(text, requireText(old), count), requireText(replacement)),
  ),
  removeprefix: defineMethod("prefix", (text, prefix) => {
    const { value } = requireText(prefix);
    return text.value.startsWith(value) ? text.slice(value.length) : text;
  }),
  removesuffix: defineMethod("suffix", (text, suffix) => {
    const { value } = requireText(suffix);
    return text.value.endsWith(value) ? text.slice(0, text.value.length - value.length) : text;
  }),
  format: (text) => (args, keywords) => {
    let index = 0;
    return substitute(text, /\{\{|\}\}|\{([^}]*)\}/g, ([field, name]) => {
      if (name === undefined) return toText(field[0]);
      if (keywords.has(name)) return keywords.get(name);
      const position = name === "" ? index++ : Number(name);
      return position < args.length ? args[position] : fail(`Cannot format the field ${field}.`);
    });
  },
};

const DICT_METHODS: Record<string, Method<Dict>> = {
  get: (dict) => (args) => (dict.has(args[0]) ? dict.get(args[0]) : args.length > 1 ? args[1] : null),
  items: defineMethod("", (dict) => dict.items()),
  keys: defineMethod("", toList),
  values: defineMethod("", (dict) => dict.items().map(([, value]) => value)),
  copy: defineMethod("", (dict) => dict),
};

const LIST_METHODS: Record<string, Method<Value[]>> = {
  count: defineMethod("value", (list, value) => BigInt(list.filter((item) => isEqual(item, value)).length)),
  index: defineMethod("value", (list, value) => {
    const index = list.findIndex((item) => isEqual(item, value));
    return index < 0 ? fail(`${toText(value).value} is not in the list.`) : BigInt(index);
  }),
};

/** Never finds what objects inherit, such as `constructor`. */
export function findEntry<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

function findAttribute(object: Value, name: string): Value {
  if (object instanceof TracedText) return findEntry(STRING_METHODS, name)?.(object);
  if (object instanceof Dict) return findEntry(DICT_METHODS, name)?.(object);
  if (Array.isArray(object)) return findEntry(LIST_METHODS, name)?.(object);
  if (object === undefined) fail(`Cannot read "${name}" of an undefined value.`);
  return object instanceof Namespace ? object.get(name) : undefined;
}

/** `object.name`: the attribute, or else the item. */
export function getAttribute(object: Value, name: string): Value {
  const attribute = findAttribute(object, name);
  return attribute === undefined && object instanceof Dict ? object.get(name) : attribute;
}

/** `object[key]`: the item, or else the attribute. */
export function getItem(object: Value, key: Value): Value {
  if (object instanceof Dict && object.has(key)) return object.get(key);
  if (typeof key === "bigint" && Array.isArray(object)) return object.at(Number(key));
  if (typeof key === "bigint" && object instanceof TracedText) {
    return toList(getSlice(object, key, key === -1n ? null : key + 1n, null))[0];
  }
  return findAttribute(object, toText(key).value);
}
