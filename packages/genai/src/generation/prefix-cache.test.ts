import { expect, test } from "vitest";
import { byteTokenizer, createScriptedEngine, ToyEngine } from "../../test/toy-engine.js";
import { LanguageModel } from "./language-model.js";

const repeatId = (id, length) => new Array(length).fill(id);
const countCachedTokens = async (model, prompt, options = {}) =>
  (await model.generate(prompt, { maxNewTokens: 1, ...options })).stats.cachedTokens;

test("conversations that share a prefix keep their own caches", async () => {
  const model = new LanguageModel({ engine: new ToyEngine() });
  const [a, b] = [
    [...repeatId(1, 20), ...repeatId(2, 30)],
    [...repeatId(1, 20), ...repeatId(3, 30)],
  ];
  expect(await countCachedTokens(model, a)).toBe(0);
  expect(await countCachedTokens(model, b)).toBe(20);
  expect(await countCachedTokens(model, [...a, 9, 9])).toBe(50);
  expect(await countCachedTokens(model, [...b, 9, 9])).toBe(50);
  expect(await countCachedTokens(model, b)).toBe(49);
});

test("the least recently used sequences are evicted first, and the latest stays past the budget", async () => {
  const engine = new ToyEngine();
  const model = new LanguageModel({ engine, cachedTokens: 100 });
  for (const id of [1, 2, 1, 3]) await countCachedTokens(model, repeatId(id, 40));
  expect([...engine.caches].map(({ ids }) => ids[0])).toEqual([1, 3]);
  await countCachedTokens(model, repeatId(4, 500));
  expect(engine.caches.size).toBe(1);
  expect(await countCachedTokens(model, repeatId(4, 200))).toBe(199);
  expect(engine.caches.size).toBe(1);
});

test("many short sequences are bounded in number", async () => {
  const engine = new ToyEngine();
  const model = new LanguageModel({ engine });
  for (let id = 0; id < 30; id++) await countCachedTokens(model, [id, id]);
  expect(engine.caches.size).toBe(8);
});

test("a sequence is reused only under its own promptCacheKey", async () => {
  const model = new LanguageModel({ engine: new ToyEngine() });
  const keys = [undefined, "a", "b", false];
  for (const promptCacheKey of keys)
    expect(await countCachedTokens(model, repeatId(1, 20), { promptCacheKey })).toBe(0);
  const counts = [];
  for (const promptCacheKey of keys)
    counts.push(await countCachedTokens(model, repeatId(1, 10), { promptCacheKey }));
  expect(counts).toEqual([9, 9, 9, 0]);
});

test.each([
  ["an EOS token", {}, "assistant:Fine, thanks.".length],
  ["a stop string", { stop: ["thanks"] }, "assistant:Fine,".length],
  ["maxNewTokens", { maxNewTokens: 4 }, "assistant:Fin".length],
])(
  "with no key, only a prompt that continues a completion ended by %s reuses it",
  async (_, options, expected) => {
    const engine = createScriptedEngine("Fine, thanks.");
    const model = new LanguageModel({ engine, tokenizer: byteTokenizer, eosTokenIds: [0] });
    const { text } = await model.generate("assistant:", { ...options, promptCacheKey: false });
    const guess = `assistant:${text.slice(0, -2)}??`;
    expect(await countCachedTokens(model, guess, { promptCacheKey: false })).toBe(0);
    // Twice: if the first removed the sequence, its owner could tell that another prompt started with it.
    for (const next of ["?", "!"])
      expect(await countCachedTokens(model, `assistant:${text}${next}`, { promptCacheKey: false })).toBe(
        expected,
      );
  },
);

test("with no key, a prompt that was cancelled in prefill confirms no guess", async () => {
  const model = new LanguageModel({ engine: new ToyEngine() });
  const generation = model.generate(repeatId(1, 100), { promptCacheKey: false });
  await new Promise(setImmediate);
  generation.cancel();
  expect(await countCachedTokens(model, repeatId(1, 99), { promptCacheKey: false })).toBe(0);
  expect(await countCachedTokens(model, repeatId(1, 100), { promptCacheKey: false })).toBeGreaterThan(0);
});
