import { expectClose, getFixturePath } from "@longspan/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type LanguageModel, loadModel } from "../src/node/index.js";
import { argmax, readCases } from "./cases.js";

const cases = readCases("checkpoints/llama");
let model: LanguageModel;
beforeAll(async () => {
  model = await loadModel(getFixturePath("checkpoints/llama"));
});
afterAll(() => model.dispose());

test("log-probabilities are those of transformers' logits", async () => {
  const { prompt, logits } = cases[1];
  const [token] = (await model.generate(prompt, { maxNewTokens: 1, temperature: 2, logProbabilities: 3 }))
    .tokens;
  const logMass = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
  const reported = [token, ...token.alternatives];
  expect(reported).toHaveLength(4);
  expect(token.alternatives[0].id).toBe(argmax(logits));
  expectClose(
    reported.map(({ logProbability }) => logProbability),
    reported.map(({ id }) => logits[id] - logMass),
    1e-3,
  );
});

test("a seeded request gives the same tokens alone, in a batch, and through a hook that changes nothing", async () => {
  const settings = {
    maxNewTokens: 16,
    temperature: 1.5,
    topP: 0.9,
    repetitionPenalty: 1.3,
    seed: 3,
    ignoreEos: true,
  };
  const prompts = cases.map(({ prompt }) => prompt);
  const unbatched = [];
  for (const prompt of prompts) unbatched.push((await model.generate(prompt, settings)).tokenIds);
  expect(unbatched[1]).not.toEqual(cases[1].tokens.slice(0, 16));
  for (const processLogits of [undefined, () => {}]) {
    model.clearCache();
    const results = await Promise.all(model.generateBatch(prompts, { ...settings, processLogits }));
    expect(results.map(({ tokenIds }) => tokenIds)).toEqual(unbatched);
  }
});

test("a cached prefix gives the reference's tokens, whether it is forked or reused in place", async () => {
  const { prompt, tokens } = cases[2];
  const greedy = { temperature: 0, maxNewTokens: 12 };
  model.clearCache();
  await model.generate([...prompt.slice(0, 40), ...new Array(30).fill(9)], greedy);
  const copied = await model.generate(prompt, greedy);
  expect(copied).toMatchObject({ tokenIds: tokens.slice(0, 12), stats: { cachedTokens: 40 } });
  const reused = await model.generate([...prompt, ...tokens.slice(0, 8)], greedy);
  expect(reused).toMatchObject({ tokenIds: tokens.slice(8, 20), stats: { cachedTokens: prompt.length + 7 } });
});

test("the second chat turn prefills only its new tokens", async () => {
  const [letter] = model.tokenizer.encode("z");
  const chat = model.conversation([], { maxNewTokens: 4, logitBias: { [letter]: 100 } });
  const first = await chat.send("Hello");
  const second = await chat.send("Again");
  // A response that ends at maxNewTokens has not fed its last token.
  expect(second.stats.cachedTokens).toBe(first.stats.promptTokens + first.tokenIds.length - 1);
});

test("generates until the context is full, and says so", async () => {
  const { tokenIds, finishReason } = await model.generate(new Array(250).fill(9), { ignoreEos: true });
  expect([tokenIds.length, finishReason]).toEqual([6, "context"]);
});
