import { readFileSync } from "node:fs";
import { expectClose, getFixturePath } from "@longspan/testing";
import { expect, test } from "vitest";
import { decodeFloats, decodeWeight } from "./weight.js";

const cases = JSON.parse(readFileSync(getFixturePath("weights/quantized.json"), "utf8"));

test.each(cases)("decodes as ONNX Runtime does: $format", ({ bytes, values, ...options }) => {
  const buffers = Object.entries(bytes).map(([name, hex]) => [name, Buffer.from(hex, "hex")]);
  expectClose(decodeWeight(options, Object.fromEntries(buffers)), values, 0);
});

test("decodes two-byte floats, subnormal ones too", () => {
  const decode = (type, ...bits) => [...decodeFloats(type, new Uint8Array(Uint16Array.from(bits).buffer))];
  expect(decode("f16", 0x3c00, 0xc100, 0x7bff, 0x0001)).toEqual([1, -2.5, 65504, 2 ** -24]);
  expect(decode("bf16", 0x3f80, 0xc020, 0x0001)).toEqual([1, -2.5, 2 ** -133]);
});
