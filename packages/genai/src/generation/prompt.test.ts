import { expect, test } from "vitest";
import { encodePrompt } from "./prompt.js";

/** Makes a token of every 64 characters, and counts the characters that it is given. */
function createCountingTokenizer() {
  const tokenizer = {
    characterCount: 0,
    encode(text) {
      tokenizer.characterCount += text.length;
      return new Array(Math.ceil(text.length / 64)).fill(1);
    },
    decode: () => "",
    applyChatTemplate: ([{ content }]) => content,
  };
  return tokenizer;
}

const numbers = Array.from({ length: 1e6 }, (_, index) => index).join(" ");

test.each([
  ["text", numbers, 80_000],
  ["a message", [{ role: "user", content: numbers }], 80_000],
  ["a run of spaces", " ".repeat(1e7), 5000],
])("%s far past the context is rejected without encoding it all", (_, prompt, maxCharacterCount) => {
  const tokenizer = createCountingTokenizer();
  expect(() => encodePrompt(prompt, tokenizer, { contextLength: 1000 })).toThrow(
    expect.objectContaining({ code: "context-exceeded" }),
  );
  expect(tokenizer.characterCount).toBeLessThan(maxCharacterCount);
});

test("text of long tokens that just fits is encoded in full", () => {
  const ids = encodePrompt(numbers.slice(0, 64 * 999), createCountingTokenizer(), { contextLength: 1000 });
  expect(ids).toHaveLength(999);
});
