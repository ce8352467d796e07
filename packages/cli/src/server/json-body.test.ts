import { Random } from "@longspan/testing";
import { expect, test } from "vitest";
import { parseJsonBody } from "./json-body.js";

const parseText = (text) => parseJsonBody(Buffer.from(text), 100);
const createNestedJson = (depth) => `{"a":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
const repeatObjects = (count) => JSON.stringify({ a: new Array(count - 2).fill({}) });

test("accepts each limit, and rejects one more", () => {
  expect(parseText(createNestedJson(64))).toHaveProperty("a");
  expect(() => parseText(createNestedJson(65))).toThrow("64 levels");
  expect(parseText(repeatObjects(65_536)).a).toHaveLength(65_534);
  expect(() => parseText(repeatObjects(65_537))).toThrow("65536 objects and arrays");
  expect(parseText(JSON.stringify({ a: new Array(65_636).fill(1) })).a).toHaveLength(65_636);
  expect(() => parseText(JSON.stringify({ a: new Array(65_637).fill(1) }))).toThrow("65636 values");
});

test("brackets, quotes and backslashes in strings do not count, and hide no nesting", () => {
  const random = new Random(1);
  for (let trial = 0; trial < 50; trial++) {
    const text = random
      .integers(500, 8)
      .map((index) => '[{[,"\\]é'[index])
      .join("");
    expect(parseText(`\uFEFF${JSON.stringify({ [text]: text })}\r\n`)).toEqual({ [text]: text });
    expect(() => parseText(`{${JSON.stringify(text)}:${createNestedJson(64)}}`)).toThrow("64 levels");
  }
});
