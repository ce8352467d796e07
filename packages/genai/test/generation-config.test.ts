import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createEngine, type Engine, type Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { expectClose, getFixturePath, Random } from "@longspan/testing";
import { copyFixture, createTempDirectory, patchJson } from "@longspan/testing/files";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { buildFolder, LanguageModel, loadGraph, loadModel } from "../src/node/index.js";
import { readCases } from "./cases.js";
import { ToyEngine } from "./toy-engine.js";

const CHECKPOINT = "checkpoints/llama";
const recorded = JSON.parse(readFileSync(getFixturePath("generation/configs.json"), "utf8"));
const references = readCases(CHECKPOINT);
const [, { prompt, tokens }] = references;

let gpu: Gpu;
let sharedEngine: Engine;
beforeAll(async () => {
  gpu = await openGpu();
  const { model, options } = await loadGraph(getFixturePath(CHECKPOINT));
  sharedEngine = await createEngine(gpu, model, options);
});
afterAll(() => gpu.dispose());

function createCheckpoint(config) {
  const directory = copyFixture(CHECKPOINT);
  patchJson(join(directory, "generation_config.json"), config);
  return directory;
}

/** The models share one engine, so none is disposed of. */
const loadDirectory = (directory, engine = sharedEngine) =>
  loadModel(directory, { createEngine: async () => engine, cachedTokens: 0 });
const loadWithConfig = (config, engine = sharedEngine) => loadDirectory(createCheckpoint(config), engine);
const generateIds = async (model, options = {}) =>
  (await model.generate(prompt, { maxNewTokens: 8, ...options })).tokenIds;

test.each(recorded.greedy)("gives transformers' tokens for $config", async ({ config, prompt, tokens }) => {
  expect((await (await loadWithConfig(config)).generate(prompt)).tokenIds).toEqual(tokens);
});

test.each(recorded.sampled)(
  "draws from transformers' candidates for $config",
  async ({ config, caseIndex, candidateIds }) => {
    const { prompt, logits } = references[caseIndex];
    const engine = new ToyEngine({ vocabSize: logits.length, getLogits: () => Float32Array.from(logits) });
    const sample = vi.fn(async (_scores) => ({ id: 0 }));
    const createSampler = vi.spyOn(engine, "createSampler").mockReturnValue({ sample, dispose() {} });
    await (await loadWithConfig(config, engine)).generate(prompt);
    const [[scores]] = sample.mock.calls;
    expect([...scores.keys()].filter((id) => scores[id] > -Infinity)).toEqual(candidateIds);
    expect(createSampler.mock.calls[0][0]).toEqual({
      temperature: config.temperature ?? 1,
      seed: expect.any(Number),
    });
  },
);

test("the host's path gives the tokens and log-probabilities of the GPU's", async () => {
  const model = new LanguageModel({ engine: sharedEngine, eosTokenIds: [2], cachedTokens: 0 });
  const random = new Random(1);
  const pick = (...values) => values[random.integer(values.length)];
  for (let seed = 0; seed < 8; seed++) {
    const settings = {
      seed,
      maxNewTokens: 6,
      temperature: pick(0, 0.7, 1.5),
      topK: pick(0, 5),
      topP: pick(1, 0.7),
      minP: pick(0, 0.1),
      repetitionPenalty: pick(1, 1.4),
      noRepeatNgramSize: pick(0, 1, 2),
      minNewTokens: pick(0, 5),
      logitBias: { 2: 3, [tokens[0]]: pick(-Infinity, 1) },
      logProbabilities: pick(0, 3),
    };
    // Neither changes the result, and each moves some of the sampling to the host.
    const noEffect = seed % 2 ? { epsilonCutoff: 1e-30 } : { removeInvalidValues: true };
    const [expected, actual] = await Promise.all(
      [settings, { ...settings, ...noEffect }].map(async (options) =>
        (await model.generate(prompt, options)).tokens.flatMap((token) => [token, ...token.alternatives]),
      ),
    );
    expect(actual.map(({ id }) => id)).toEqual(expected.map(({ id }) => id));
    const getLogProbabilities = (entries) => entries.map(({ logProbability }) => logProbability);
    expectClose(getLogProbabilities(actual), getLogProbabilities(expected), 1e-3);
  }
});

test("single-token bans, and the values that old configs write for off, read no logits", async () => {
  const readLogits = vi.spyOn(sharedEngine, "logits");
  onTestFinished(() => vi.restoreAllMocks());
  const model = await loadWithConfig({
    ...{ suppress_tokens: [tokens[0]], bad_words_ids: [[tokens[1]]], begin_suppress_tokens: [] },
    ...{ typical_p: 1, epsilon_cutoff: 0, eta_cutoff: 0, encoder_repetition_penalty: 1, sequence_bias: null },
    ...{ encoder_no_repeat_ngram_size: 0, remove_invalid_values: false, num_beams: 1, penalty_alpha: null },
    ...{ guidance_scale: 1, token_healing: false, forced_bos_token_id: 1, do_sample: true },
  });
  const ids = await generateIds(model, { logitBias: { [tokens[0]]: 100, [tokens[1]]: 100 }, seed: 1 });
  expect(ids.filter((id) => id === tokens[0] || id === tokens[1])).toEqual([]);
  expect(readLogits).toHaveBeenCalledTimes(0);
});

test("remove_invalid_values replaces NaN and Infinity, which otherwise fail the request", async () => {
  const processLogits = (logits) => logits.fill(Number.NaN).fill(Infinity, 7, 8);
  const model = await loadWithConfig({ remove_invalid_values: true, begin_suppress_tokens: [9] });
  expect(await generateIds(model, { processLogits, maxNewTokens: 2 })).toEqual([7, 7]);
  await expect(generateIds(model, { processLogits, removeInvalidValues: false })).rejects.toMatchObject({
    code: "invalid-logits",
  });
});

test("max_time ends the generation at the first token after it", async () => {
  const model = await loadWithConfig({ max_time: 5 });
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => vi.restoreAllMocks());
  const processLogits = () => {
    now += 2000;
  };
  expect(await model.generate(prompt, { processLogits })).toMatchObject({
    tokenIds: tokens.slice(0, 3),
    finishReason: "length",
  });
});

const UNSUPPORTED = {
  num_beams: 4,
  penalty_alpha: 0.6,
  dola_layers: "high",
  constraints: [{}],
  force_words_ids: [[5]],
  guidance_scale: 1.5,
  watermarking_config: { bias: 2 },
  token_healing: true,
};

test.each(Object.entries(UNSUPPORTED))(
  "%s is an error unless the caller sets the decoding",
  async (key, value) => {
    const model = await loadWithConfig({ [key]: value });
    expect(() => model.generate(prompt, { maxNewTokens: 1 })).toThrow(
      expect.objectContaining({ code: "invalid-setting", message: expect.stringContaining(key) }),
    );
    expect(await generateIds(model, { temperature: 0, maxNewTokens: 2 })).toEqual(tokens.slice(0, 2));
    expect(await generateIds(model, { topP: 0.9, maxNewTokens: 1 })).toHaveLength(1);
  },
);

test("every key of transformers' GenerationConfig is applied, is an error, or cannot change a token", () => {
  const configs = [...recorded.greedy, ...recorded.sampled].map(({ config }) => config);
  const tested = [...[...configs, UNSUPPORTED].flatMap(Object.keys), "max_time", "remove_invalid_values"];
  const testedElsewhere = ["eos_token_id", "stop_strings"];
  const noEffect = [
    /assistant|lookbehind|speculation|prompt_lookup|max_matching|use_mtp/, // Speculation
    /cache|compile|batching|chunk_size|low_memory/, // Execution
    /^(output|return)_|num_return_sequences|renormalize|version/, // The form of the result
    /diversity_penalty|early_stopping|^length_penalty|num_beam_groups/, // Only with num_beams
    /^(bos|pad|decoder_start)_token_id|^max_length/, // The prompt, padding, and the caller's budget
  ];
  const isCovered = (key) =>
    tested.includes(key) || testedElsewhere.includes(key) || noEffect.some((pattern) => pattern.test(key));
  expect(recorded.keys.filter((key) => !isCovered(key))).toEqual([]);
});

test.each([false, true])(
  "do_sample: %s with top_k: 1 is greedy until a request sets a temperature",
  async (doSample) => {
    const model = await loadWithConfig({ do_sample: doSample, top_k: 1 });
    expect(await generateIds(model)).toEqual(tokens.slice(0, 8));
    const sampling = { temperature: 0.9, seed: 1 };
    const sampled = await generateIds(model, sampling);
    expect(sampled).not.toEqual(tokens.slice(0, 8));
    expect(sampled).toEqual(await generateIds(model, { ...sampling, topK: 0 }));
  },
);

test.each([
  [{ bad_words_ids: [5] }, "invalid-config", "bad_words_ids"],
  [{ sequence_bias: [[[], 1]] }, "invalid-config", "sequence_bias"],
  [{ typical_p: "0.5" }, "invalid-config", "typical_p"],
  [{ bad_words_ids: [[5, 320]] }, "invalid-token", "badWordsIds"],
  [{ forced_eos_token_id: 320 }, "invalid-token", "forcedEosTokenId"],
])("%j is rejected at load", async (config, code, name) => {
  await expect(loadWithConfig(config, new ToyEngine({ vocabSize: 320 }))).rejects.toMatchObject({
    code,
    message: expect.stringContaining(name),
  });
});

test.each(["generation_config.json", "config.json"])(
  "a built directory keeps the settings of %s",
  async (file) => {
    const checkpoint = copyFixture(CHECKPOINT);
    if (file === "config.json") rmSync(join(checkpoint, "generation_config.json"));
    patchJson(join(checkpoint, file), { suppress_tokens: [7], min_p: 0.1, stop_strings: "x", num_beams: 2 });
    const output = createTempDirectory();
    writeFileSync(join(output, "generation_config.json"), '{"typical_p": 0.5}');
    await buildFolder(checkpoint, output);
    const built = await loadDirectory(output);
    expect(built.defaults).toEqual({ temperature: 0, suppressTokens: [7], minP: 0.1, stop: ["x"] });
    expect(() => built.generate(prompt)).toThrow("num_beams");
  },
);
