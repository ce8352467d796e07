import { expect, test } from "vitest";
import { byteTokenizer, computeToyTokens, createScriptedEngine, ToyEngine } from "../../test/toy-engine.js";
import { LanguageModel } from "./language-model.js";

const HELLO = [{ role: "user", content: "Hello" }];
const createScriptedModel = (response, options = {}) =>
  new LanguageModel({
    engine: createScriptedEngine(response),
    tokenizer: byteTokenizer,
    eosTokenIds: [0, 35],
    ...options,
  });

test("streams complete characters, and can then be awaited", async () => {
  const generation = createScriptedModel("é🙂!").generate(HELLO);
  const deltas = [];
  for await (const { text } of generation) deltas.push(text);
  expect(deltas).toEqual(["", "é", "", "", "", "🙂", "!", ""]);
  const { text, tokenIds, stats } = await generation;
  expect([text, tokenIds]).toEqual(["é🙂!", byteTokenizer.encode("é🙂!\0")]);
  expect(stats.tokenTimesMs).toHaveLength(8);
});

test.each([
  [{}, "one, two", "eos"],
  [{ stop: [", t", "zzz"] }, "one", "stop"],
  [{ stop: ["two three"] }, "one, two", "eos"],
  [{ stop: ["e, two"], maxNewTokens: 5 }, "one, ", "length"],
  [{ ignoreEos: true, maxNewTokens: 10 }, "one, two#x", "length"],
  [{ minNewTokens: 9, logitBias: { 63: 0.5 } }, "one, two?x", "eos"],
  [{ maxNewTokens: 0 }, "", "length"],
])("with %o it gives %j and ends by %s", async (options, text, finishReason) => {
  expect(await createScriptedModel("one, two#x").generate(HELLO, options)).toMatchObject({
    text,
    finishReason,
  });
});

test("a full context is a finish reason, and a prompt that fills it an error", async () => {
  const model = new LanguageModel({ engine: new ToyEngine(), contextLength: 6 });
  const expected = { tokenIds: computeToyTokens([1, 2], 4), text: "", finishReason: "context" };
  expect(await model.generate([1, 2], { maxNewTokens: 5 })).toMatchObject(expected);
  expect((await model.generate([1, 2], { maxNewTokens: 4 })).finishReason).toBe("length");
  expect(() => model.generate([1, 2, 3, 4, 5, 6])).toThrow("The prompt has 6 tokens, but contextLength is 6");
});

test.each([
  [[], {}, "invalid-prompt"],
  [[{ content: "x" }], {}, "invalid-prompt"],
  [undefined, {}, "invalid-prompt"],
  [[1, 50], {}, "invalid-token"],
  [[-1], {}, "invalid-token"],
  [[1.5], {}, "invalid-token"],
  [[1], { logitBias: { 50: 1 } }, "invalid-token"],
  [[1], { logitBias: new Map([[1, 1]]) }, "invalid-setting"],
  [[1], { temperature: Number.NaN }, "invalid-setting"],
  [[1], { topP: 1.5 }, "invalid-setting"],
  [[1], { stop: [""] }, "invalid-setting"],
  [[1], { max_tokens: 3 }, "invalid-setting"],
  [[1], { longRope: "short" }, "invalid-setting"],
  [[1], { stop: ["x"] }, "no-tokenizer"],
  ["text", {}, "no-tokenizer"],
])("rejects %j with %o as %s, and starts none of the batch", async (prompt, options, code) => {
  const engine = new ToyEngine();
  const model = new LanguageModel({ engine });
  expect(() => model.generateBatch([[1], prompt], options)).toThrow(expect.objectContaining({ code }));
  await new Promise(setImmediate);
  expect(engine.positionCount).toBe(0);
});

test("the model's settings are the defaults, and a seed repeats a run", async () => {
  const model = new LanguageModel({
    engine: new ToyEngine(),
    defaults: { temperature: 2, maxNewTokens: 12 },
  });
  const generateIds = async (options) => (await model.generate([1], options)).tokenIds;
  expect(await generateIds({ seed: 1 })).toEqual(await generateIds({ seed: 1, temperature: undefined }));
  expect(await generateIds({ seed: 1 })).not.toEqual(await generateIds({ seed: 2 ** 32 + 1 }));
  expect(await generateIds({})).not.toEqual(await generateIds({}));
  expect(await generateIds({ temperature: 0 })).toEqual(computeToyTokens([1], 12));

  const greedy = new LanguageModel({ engine: new ToyEngine(), defaults: { temperature: 0, topK: 50 } });
  expect((await greedy.generate([1], { maxNewTokens: 12 })).tokenIds).toEqual(computeToyTokens([1], 12));
  expect((await greedy.generate([1], { maxNewTokens: 12, topP: 0.9, seed: 1 })).tokenIds).not.toEqual(
    computeToyTokens([1], 12),
  );
});

test("the template gets tools and arguments", async () => {
  const options = { tools: [{ name: "f" }], templateArguments: { think: false } };
  const { stats } = await createScriptedModel("").generate(HELLO, options);
  expect(stats.promptTokens).toBe('[[{"name":"f"}],{"think":false}]user:Hello\0assistant:'.length);
});

test("a logits hook sees the sequence, steers it, and fails only its own request", async () => {
  const model = new LanguageModel({ engine: new ToyEngine(), defaults: { maxNewTokens: 3 } });
  const inPlace = (logits, { tokenIds }) => {
    logits[tokenIds.at(-1) + 1] = 9;
  };
  const returned = async (logits, { promptLength }) => logits.map((_, id) => Number(id === promptLength));
  const broken = () => new Float32Array(3);
  const [a, b, c] = [inPlace, returned, broken].map((processLogits) =>
    model.generate([4, 5], { processLogits }),
  );
  await expect(c).rejects.toThrow("must return 50 logits, got 3");
  expect((await a).tokenIds).toEqual([6, 7, 8]);
  expect((await b).tokenIds).toEqual([2, 2, 2]);
});

test("leaving the loop frees the request at once", async () => {
  const engine = new ToyEngine();
  const generation = new LanguageModel({ engine, cachedTokens: 0 }).generate([1]);
  for await (const _ of generation) break;
  expect([engine.caches.size, engine.samplers.size]).toEqual([0, 0]);
  expect(await generation).toMatchObject({ tokenIds: computeToyTokens([1], 1), finishReason: "cancelled" });
});

test.each([
  ["a plain array", (logits) => Array.from(logits, (_, id) => Number(id === 7))],
  ["a Float64Array", async (logits) => Float64Array.from(logits, (_, id) => Number(id === 7))],
  ["the value of an assignment", (logits) => (logits[7] = 99)],
])("a logits hook may return %s", async (_, processLogits) => {
  const model = new LanguageModel({ engine: new ToyEngine() });
  expect((await model.generate([1], { maxNewTokens: 2, processLogits })).tokenIds).toEqual([7, 7]);
});

test.each([
  ["an object", (logits) => ({ logits })],
  ["a string", (logits) => logits.join()],
  ["an array of null", (logits) => Array.from(logits, () => null)],
  ["a sparse array", (logits) => new Array(logits.length)],
  ["a batch of one row", (logits) => [logits]],
])("a logits hook that returns %s fails its request", async (_, processLogits) => {
  const generation = new LanguageModel({ engine: new ToyEngine() }).generate([1], {
    maxNewTokens: 2,
    processLogits,
  });
  await expect(generation).rejects.toMatchObject({ code: "invalid-setting" });
});
