import { expect, test } from "vitest";
import { byteTokenizer, createScriptedEngine } from "../../test/toy-engine.js";
import { LanguageModel } from "./language-model.js";

function createChat() {
  const engine = createScriptedEngine("Fine.");
  const model = new LanguageModel({ engine, tokenizer: byteTokenizer, eosTokenIds: [0] });
  return {
    engine,
    chat: model.conversation([{ role: "system", content: "Be brief." }], { maxNewTokens: 20 }),
  };
}

test("the second turn prefills only its new tokens, also after a rewind", async () => {
  const { engine, chat } = createChat();
  await chat.send("How are you?");
  const firstStep = engine.steps.length;
  const { stats } = await chat.send("Sure?");
  expect(stats.promptTokens - stats.cachedTokens).toBe("user:Sure?\0assistant:".length);
  expect(engine.steps[firstStep].positionCount).toBe("user:Sure?\0assistant:".length);

  chat.rewind(3);
  chat.append({ role: "tool", content: "42" });
  const retry = await chat.reply();
  expect(retry.stats.promptTokens - retry.stats.cachedTokens).toBe("tool:42\0assistant:".length);
  expect(chat.messages.map(({ content }) => content)).toEqual([
    "Be brief.",
    "How are you?",
    "Fine.",
    "42",
    "Fine.",
  ]);
});

test("keeps the partial text of a cancelled response, and nothing of a failed turn", async () => {
  const { chat } = createChat();
  await expect(chat.send("A", { signal: AbortSignal.abort() })).rejects.toThrow("aborted");
  expect(() => chat.send("x".repeat(5000))).toThrow("contextLength is 4096");
  for await (const { text } of chat.send("B")) {
    expect(() => chat.send("C")).toThrow("already generating a response");
    if (text === "i") break;
  }
  expect(chat.messages.map(({ content }) => content)).toEqual(["Be brief.", "B", "Fi"]);
  expect(() => chat.rewind(4)).toThrow("from 0 to 3, got 4");
});

test.each([
  { signal: new AbortController() },
  { signal: true },
  { signal: new EventTarget() },
  { processLogits: [] },
  { promptCacheKey: 7 },
  { seed: 1n },
])("a send that throws for %o starts nothing, and overwrites no later turn", async (options) => {
  const { engine, chat } = createChat();
  expect(() => chat.send("Lost", options)).toThrow(expect.objectContaining({ code: "invalid-setting" }));
  await chat.send("Kept");
  expect(Math.max(...engine.steps.map(({ batchSize }) => batchSize))).toBe(1);
  expect(chat.messages.map(({ content }) => content)).toEqual(["Be brief.", "Kept", "Fine."]);
});
