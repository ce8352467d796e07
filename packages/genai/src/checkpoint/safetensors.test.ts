import { readFileSync } from "node:fs";
import { createComputedSource, createMemorySource, LongspanError } from "@longspan/ir";
import { getFixturePath, Random } from "@longspan/testing";
import { expect, test } from "vitest";
import { loadFamily } from "../families/index.js";
import { parseJson } from "../files/json.js";
import { readArchitecture } from "./architecture.js";
import { readSafetensors } from "./safetensors.js";
import { CheckpointWeights } from "./weights.js";

const validFile = readFileSync(getFixturePath("checkpoints/llama/model.safetensors"));
const parseBytes = (bytes: Uint8Array) => readSafetensors(createMemorySource(bytes), "model.safetensors");

function createFile(header: unknown, dataBytes = 0): Buffer {
  const text = Buffer.from(JSON.stringify(header));
  return Buffer.concat([
    Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer),
    text,
    Buffer.alloc(dataBytes),
  ]);
}
const createHeader = (changes: object) => ({
  w: { dtype: "F32", shape: [2], data_offsets: [0, 8], ...changes },
});

test.each([
  ["an empty file", Buffer.alloc(0), "truncated-file", /8 are needed/],
  ["a truncated header", validFile.subarray(0, 500), "truncated-file", /there are 500/],
  ["truncated data", validFile.subarray(0, -1), "truncated-file", /may be truncated/],
  [
    "an LFS pointer",
    Buffer.from("version https://git-lfs.github.com/spec/v1\n"),
    "lfs-pointer",
    /git lfs pull/,
  ],
  ["a web page", Buffer.from("<!DOCTYPE html><html>"), "html-page", /HTML/],
  ["another format", Buffer.from("PK\u0003\u0004 a zip archive"), "invalid-checkpoint", /not a safetensors/],
  [
    "a shape that does not match its byte length",
    createFile(createHeader({ shape: [3] }), 8),
    "invalid-checkpoint",
    /"w".*12 bytes, but has 8/,
  ],
  [
    "a negative offset",
    createFile(createHeader({ data_offsets: [-8, 0] }), 8),
    "invalid-checkpoint",
    /w.data_offsets.0/,
  ],
  [
    "too high a rank",
    createFile(createHeader({ shape: Array(33).fill(1) }), 8),
    "invalid-checkpoint",
    /limit is 32/,
  ],
  ["float8", createFile(createHeader({ dtype: "F8_E4M3" }), 8), "unsupported-model", /F8_E4M3/],
])("rejects %s", async (_, bytes, code, cause) => {
  const error = await parseBytes(bytes).catch((error) => error);
  expect(error).toMatchObject({ code, where: "model.safetensors", message: expect.stringMatching(cause) });
});

test("reads only the header, and offsets past 4 GiB", async () => {
  const offset = 5 * 2 ** 30;
  const head = createFile(createHeader({ data_offsets: [offset, offset + 8] }));
  const reads: number[] = [];
  const source = createComputedSource(head.length + offset + 8, async (start, length) => {
    reads.push(start);
    return Buffer.concat([head.subarray(start, start + length)], length);
  });
  const tensors = await readSafetensors(source, "big");
  expect(Math.max(...reads)).toBe(8);
  await tensors.get("w")?.read();
  expect(reads.at(-1)).toBe(head.length + offset);
});

test("a mutated header or config gives a model or a LongspanError", async () => {
  const random = new Random(7);
  const config = readFileSync(getFixturePath("checkpoints/llama/config.json"));
  const mutate = (original: Buffer, byteCount: number) => {
    const bytes = Buffer.from(original);
    const position = random.integer(byteCount);
    const isDigit = /\d/.test(String.fromCharCode(bytes[position]));
    bytes[position] = isDigit ? "0123456789-e".charCodeAt(random.integer(12)) : random.integer(256);
    return bytes;
  };
  const outcomes = new Set<string>();
  for (let trial = 0; trial < 1000; trial++) {
    try {
      const tensors = await parseBytes(
        trial % 2 ? mutate(validFile, 8 + validFile.readUInt32LE()) : validFile,
      );
      const json = parseJson(String(trial % 2 ? config : mutate(config, config.length)), "config.json");
      const family = await loadFamily(json);
      await new family.Builder(
        readArchitecture(json, family),
        new CheckpointWeights(tensors, "model"),
      ).build();
      outcomes.add("model");
    } catch (error) {
      expect(error).toBeInstanceOf(LongspanError);
      outcomes.add((error as LongspanError).code);
    }
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(["model", "invalid-config", "invalid-checkpoint"]));
});
