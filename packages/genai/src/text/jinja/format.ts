// Python's `str`, `repr` and `json.dumps`.
import { TracedText } from "../traced-text.js";
import { compare, Dict, fail, getTypeName, type Value } from "./values.js";

/** Joins values as `str` prints them. Plain strings count as the template's own. */
export function concatenate(values: readonly (Value | string)[], separator: Value | string = ""): TracedText {
  return TracedText.join(values.map(toText), toText(separator));
}

export function toText(value: Value | string): TracedText {
  if (value instanceof TracedText) return value;
  return typeof value === "string" || value === undefined ? TracedText.from(value ?? "") : formatRepr(value);
}

function formatRepr(value: Value): TracedText {
  if (value instanceof TracedText) return value.map(quoteString);
  if (value instanceof Dict) {
    const entries = value.items().map((entry) => concatenate(entry.map(formatRepr), ": "));
    return concatenate(["{", concatenate(entries, ", "), "}"]);
  }
  const type = getTypeName(value);
  if (Array.isArray(value)) {
    const [open, close] = type === "list" ? "[]" : ["(", value.length === 1 ? ",)" : ")"];
    return concatenate([open, concatenate(value.map(formatRepr), ", "), close]);
  }
  if (typeof value === "number") return toText(formatFloat(value));
  if (typeof value === "boolean") return toText(value ? "True" : "False");
  return toText(typeof value === "bigint" ? String(value) : value === undefined ? "Undefined" : type);
}

function formatFloat(value: number): string {
  if (!Number.isFinite(value)) return String(value).replace("inity", "").toLowerCase();
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  if (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e16)
    return value.toExponential().replace(/[-+](?=\d$)/, "$&0");
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

function escapeCodePoint(character: string, minDigitCount: number): string {
  const digits = (character.codePointAt(0) as number).toString(16);
  const digitCount = Math.max(minDigitCount, 2 ** Math.ceil(Math.log2(digits.length)));
  return `\\${{ 2: "x", 4: "u", 8: "U" }[digitCount]}${digits.padStart(digitCount, "0")}`;
}

function quoteString(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text
    .replace(/[\\\n\r\t]/g, (character) => JSON.stringify(character).slice(1, -1))
    .replace(/(?! )[\p{C}\p{Z}]/gu, (character) => escapeCodePoint(character, 2))
    .replaceAll(quote, `\\${quote}`);
  return quote + escaped + quote;
}

export interface JsonOptions {
  ensureAscii: boolean;
  sortKeys: boolean;
  indent: string | undefined;
  /** Between items, and between a key and its value. */
  separators: readonly (Value | string)[];
}

export function formatJson(value: Value, options: JsonOptions, depth = 0): TracedText {
  const { ensureAscii, sortKeys, indent, separators } = options;
  const formatItem = (item: Value): TracedText => formatJson(item, options, depth + 1);
  const enclose = ([open, close]: string, items: TracedText[]): TracedText => {
    const breakLine = (level: number): string =>
      indent === undefined || items.length === 0 ? "" : `\n${indent.repeat(level)}`;
    const separator = concatenate([separators[0], breakLine(depth + 1)]);
    return concatenate([open, breakLine(depth + 1), concatenate(items, separator), breakLine(depth), close]);
  };
  if (value instanceof TracedText) {
    const json = value.map(JSON.stringify);
    return ensureAscii
      ? json.map((text) => text.replace(/[^ -~]/g, (unit) => escapeCodePoint(unit, 4)))
      : json;
  }
  if (Array.isArray(value)) return enclose("[]", value.map(formatItem));
  if (value instanceof Dict) {
    const entries = sortKeys ? value.items().sort(([a], [b]) => compare(a, b)) : value.items();
    const formatKey = (key: Value): TracedText =>
      formatItem(key instanceof TracedText ? key : formatItem(key));
    return enclose(
      "{}",
      entries.map(([key, item]) => concatenate([formatKey(key), separators[1], formatItem(item)])),
    );
  }
  if (typeof value === "number" && Number.isFinite(value)) return toText(value);
  if (value === undefined || (value && typeof value === "object") || typeof value === "function") {
    fail(`A value of type ${getTypeName(value)} is not JSON serializable.`);
  }
  return toText(String(value));
}
