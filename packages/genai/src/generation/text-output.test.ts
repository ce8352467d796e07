import { readFileSync } from "node:fs";
import { getFixturePath, Random } from "@longspan/testing";
import { expect, test, vi } from "vitest";
import { ToyEngine } from "../../test/toy-engine.js";
import { Tokenizer } from "../text/tokenizer.js";
import { LanguageModel } from "./language-model.js";

const { definition } = JSON.parse(readFileSync(getFixturePath("tokenizers/mistral.json"), "utf8"));
const tokenizer = new Tokenizer(definition, { chatTemplates: { default: "{{ messages[0].content }}" } });
const getId = (token) =>
  definition.added_tokens.find(({ content }) => content === token)?.id ?? definition.model.vocab[token];
const [THE, A, B, END] = ["▁the", "a", "b", "<|end|>"].map(getId);
const VOCAB_SIZE = END + 3;

/** Generates exactly `ids`, unless a stop string ends it first. */
function generateIds(prompt, ids, options = {}) {
  const model = new LanguageModel({ engine: new ToyEngine({ vocabSize: VOCAB_SIZE }), tokenizer });
  const generation = model.generate(prompt, {
    maxNewTokens: ids.length + 1,
    async processLogits(logits, { tokenIds, promptLength }) {
      const id = ids[tokenIds.length - promptLength];
      if (id === undefined) generation.cancel();
      logits.fill(0)[id ?? 0] = 1;
    },
    ...options,
  });
  return generation;
}

test("a raw completion keeps its first space, and a chat response does not", async () => {
  expect((await generateIds("a", [THE, THE])).text).toBe(" the the");
  expect((await generateIds([A, END, END, END, END, END], [THE])).text).toBe(" the");
  expect((await generateIds([END], [THE])).text).toBe("the");
  expect((await generateIds([{ role: "user", content: "a" }], [THE, THE])).text).toBe("the the");
  expect(await generateIds("a", [THE, THE], { stop: [" the"] })).toMatchObject({ text: "", tokenIds: [THE] });
});

test("a raw completion is what the new ids add to the decoded prompt, wherever the prompt ends", async () => {
  const random = new Random(1);
  const words = [" ", "  the", "a", "é", "🙂", "\uFFFD", "<|end|>", "\n"];
  const decode = (ids) => tokenizer.decode(ids, { skipSpecialTokens: true });
  for (let trial = 0; trial < 150; trial++) {
    const ids = tokenizer.encode(random.integers(12, words.length).reduce((text, i) => text + words[i], ""));
    const length = 1 + random.integer(ids.length - 1);
    const [full, start] = [decode(ids), decode(ids.slice(0, length))];
    const { text } = await generateIds(ids.slice(0, length), ids.slice(length));
    // A character that the prompt leaves unfinished belongs to the completion.
    expect(text).toBe(full.slice(full.startsWith(start) ? start.length : start.length - 1));
  }
});

test.each([
  [["<|end|>"], "a", 2],
  [["a<|end|>b"], "", 3],
  [["<|end|>a", "ab"], "", 3],
  [["<|end|>bb"], "aba", 4],
  [["end", "<"], "aba", 4],
])("the stop strings %j see a skipped special token only if they contain it", async (stop, text, count) => {
  const result = await generateIds("a", [A, END, B, A], { stop });
  expect([result.text, result.tokenIds.length]).toEqual([text, count]);
});

test("cancelling flushes the buffered text", async () => {
  const cancelled = await generateIds("a", [B, A, B], { stop: ["abb"] });
  expect([cancelled.finishReason, cancelled.text]).toEqual(["cancelled", "bab"]);
  expect(cancelled.tokens.map(({ text }) => text).join("")).toBe("bab");
  expect((await generateIds("a", [B, getId("<0xF0>")])).text).toBe("b\uFFFD");
});

test.each([
  ["skipped special tokens", END],
  ["ids with no token", VOCAB_SIZE - 1],
  ["invalid bytes", getId("<0xFF>")],
])("a run of %s is decoded in linear time", async (_, id) => {
  const ids = [A, ...new Array(400).fill(id), THE];
  const expected = tokenizer.decode(ids, { skipSpecialTokens: true });
  const decode = vi.spyOn(tokenizer, "decode");
  const { text } = await generateIds("a", ids);
  const decodedCount = decode.mock.calls.reduce((sum, [window]) => sum + window.length, 0);
  decode.mockRestore();
  expect(text).toBe(expected);
  expect(decodedCount).toBeLessThan(20 * ids.length);
});
