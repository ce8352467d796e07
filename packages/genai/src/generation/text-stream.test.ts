import { readFileSync } from "node:fs";
import { getFixturePath, Random } from "@longspan/testing";
import { expect, test } from "vitest";
import { Tokenizer } from "../text/tokenizer.js";
import { StopFilter, StreamingDecoder } from "./text-stream.js";

const byteLevel = new Tokenizer(
  JSON.parse(readFileSync(getFixturePath("checkpoints/phi3/tokenizer.json"), "utf8")),
);

const byteTokens = Array.from(
  { length: 256 },
  (_, i) => `<0x${i.toString(16).toUpperCase().padStart(2, "0")}>`,
);
const words = Array.from({ length: 62 }, (_, i) => ["▁", "▁▁", "▁a", "b"][i % 4] + (i < 4 ? "" : i));
/** SentencePiece's scheme: bytes for unknown characters, and no space at the start of a text. */
const byteFallback = new Tokenizer({
  added_tokens: [{ id: 0, content: "<s>", special: true }],
  model: {
    type: "BPE",
    byte_fallback: true,
    merges: [],
    vocab: Object.fromEntries(["<s>", "<unk>", ...words, ...byteTokens].map((token, id) => [token, id])),
  },
  decoder: {
    type: "Sequence",
    decoders: [
      { type: "Replace", pattern: { String: "▁" }, content: " " },
      { type: "ByteFallback" },
      { type: "Fuse" },
      { type: "Strip", content: " ", start: 1, stop: 0 },
    ],
  },
});

function decodeIncrementally(tokenizer, ids) {
  const decoder = new StreamingDecoder((window) => tokenizer.decode(window, { skipSpecialTokens: true }));
  return [...ids.map((id) => decoder.push(id)), decoder.flush()];
}

test.each([
  ["byte-level", byteLevel],
  ["byte-fallback", byteFallback],
])("%s deltas contain complete characters, and join to the one-shot decoding", (_, tokenizer) => {
  const text = "a é 漢字 👩‍👩‍👧 🙂🙂 end";
  const deltas = decodeIncrementally(tokenizer, tokenizer.encode(text));
  expect(deltas.join("")).toBe(text);
  expect(deltas.filter((delta) => delta.includes("🙂"))).toEqual(["🙂", "🙂"]);

  const random = new Random(1);
  for (let trial = 0; trial < 400; trial++) {
    const ids = random.integers(random.integer(30), trial % 2 ? 320 : 8);
    expect(decodeIncrementally(tokenizer, ids).join("")).toBe(
      tokenizer.decode(ids, { skipSpecialTokens: true }),
    );
  }
});

test("decodes a bounded window, however long the text", () => {
  let longest = 0;
  const decoder = new StreamingDecoder((ids) => {
    longest = Math.max(longest, ids.length);
    return byteLevel.decode(ids);
  });
  for (const id of byteLevel.encode("漢 word 🙂".repeat(200))) decoder.push(id);
  expect(longest).toBeLessThanOrEqual(8);
});

test("stops at the same index however the text is split, and buffers no more than it must", () => {
  const random = new Random(2);
  const createRandomText = (length) => random.integers(length, 3).join("");
  for (let trial = 0; trial < 500; trial++) {
    const stop = createRandomText(1 + random.integer(5));
    const deltas = Array.from({ length: 12 }, () => createRandomText(random.integer(4)));
    const filter = new StopFilter([stop]);
    let emitted = "";
    for (const delta of deltas) {
      if (!filter.isStopped) emitted += filter.push(delta);
      expect(stop.startsWith(filter.flush())).toBe(true);
    }
    expect(emitted + filter.flush()).toBe(deltas.join("").split(stop)[0]);
  }
  expect(new StopFilter(["cd", "bcde"]).push("abcdef")).toBe("a");
});
