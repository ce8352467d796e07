import { expectClose, Random } from "@longspan/testing";
import {
  createPoisonedBuffer,
  DEVICE_KINDS,
  downloadBuffer,
  openDevice,
  submitPass,
  uploadBuffer,
} from "@longspan/testing/gpu";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Kernels } from "../core/kernels.js";
import { profileOf } from "../core/profile.js";
import { logSoftmax, sampleProbabilities } from "../reference/sample.js";
import { sample } from "./sample.js";
import { getSampleResultBytes, parseSampleResult, TOKEN_FLAGS } from "./state.js";

/**
 * Samples `sampleCount` times from the same logits, and returns the ids appended to the history with the last result.
 */
async function runSampler(
  kernels,
  settings,
  { logits, history = [], bias, eosTokenIds = [] },
  sampleCount = 1,
) {
  const { device } = kernels;
  const vocabSize = logits.length - (settings.firstLogit ?? 0);
  const program = sample(kernels.profile, { vocabSize, ...settings });
  const tokenFlags = new Uint32Array(vocabSize);
  for (const id of history) tokenFlags[id] |= TOKEN_FLAGS.seen;
  for (const id of eosTokenIds) tokenFlags[id] |= TOKEN_FLAGS.eos;
  const resultBytes = getSampleResultBytes(settings.logProbabilities);
  const operands = {
    logits: uploadBuffer(device, Float32Array.from(logits)),
    history: uploadBuffer(
      device,
      Uint32Array.from([history.length, ...history, ...new Array(sampleCount).fill(0)]),
    ),
    bias: settings.adjustments && uploadBuffer(device, bias ?? new Float32Array(vocabSize)),
    tokenFlags: settings.adjustments && uploadBuffer(device, tokenFlags),
    result: createPoisonedBuffer(device, resultBytes),
    scratch: createPoisonedBuffer(device, program.scratchBytes),
  };
  await submitPass(device, (pass) => {
    const bound = kernels.bind(program, operands);
    for (let draw = 0; draw < sampleCount; draw++) bound.record(pass);
  });
  const words = new Uint32Array(await downloadBuffer(device, operands.history));
  const result = parseSampleResult((await downloadBuffer(device, operands.result)).slice(0, resultBytes));
  return { ids: [...words.subarray(1 + history.length, 1 + words[0])], result };
}

/** Like a language model's: a few likely ids, scattered over a long tail. */
function createZipfLogits(random, length, slope = 1.3) {
  const logits = new Float32Array(length).map(
    (_, rank) => 12 - slope * Math.log(rank + 1 + random.uniform()),
  );
  for (let i = length - 1; i > 0; i--) {
    const j = random.integer(i + 1);
    [logits[i], logits[j]] = [logits[j], logits[i]];
  }
  return logits;
}

/** Pearson's test, over runs of ids in order of likelihood that each expect at least 10 draws. */
function expectFrequencies(ids, probabilities) {
  expect(ids.filter((id) => !(probabilities[id] > 0))).toEqual([]);
  const counts = new Uint32Array(probabilities.length);
  for (const id of ids) counts[id]++;
  const bins = [{ expected: 0, observed: 0 }];
  for (const id of [...probabilities.keys()].sort((a, b) => probabilities[a] - probabilities[b])) {
    if (bins.at(-1).expected >= 10) bins.push({ expected: 0, observed: 0 });
    bins.at(-1).expected += probabilities[id] * ids.length;
    bins.at(-1).observed += counts[id];
  }
  const chiSquare = bins.reduce((sum, bin) => sum + (bin.observed - bin.expected) ** 2 / bin.expected, 0);
  // The Wilson–Hilferty transform makes it a standard normal.
  const spread = 2 / (9 * (bins.length - 1));
  const z = (Math.cbrt(chiSquare / (bins.length - 1)) - (1 - spread)) / Math.sqrt(spread);
  expect(Math.abs(z)).toBeLessThan(3.5);
}

describe.each(DEVICE_KINDS)("on the %s device", (kind) => {
  let kernels: Kernels;
  beforeAll(async () => {
    const device = await openDevice(kind);
    kernels = new Kernels(device, { ...profileOf(device), kind: kind === "full" ? "software" : "hardware" });
  });
  afterAll(() => kernels.device.destroy());

  test.each([1, 63, 65, 50_257, 262_144])(
    "argmax of %i logits takes the lower of equal ids",
    async (length) => {
      const random = new Random(length);
      const logits = random.floats(length + 3, 10).fill(99, 0, 3);
      const best = random.integers(3, length);
      for (const id of best) logits[3 + id] = 11;
      const { result } = await runSampler(kernels, { firstLogit: 3 }, { logits });
      expect(result).toEqual({ id: Math.min(...best) });
    },
  );

  test("reports logits that are NaN or +Infinity, and a vocabulary that is all banned", async () => {
    for (const settings of [{}, { temperature: 1, topK: 3, topP: 0.5, logProbabilities: 2 }]) {
      for (const value of [Number.NaN, Number.POSITIVE_INFINITY]) {
        const logits = new Random(1).floats(5000).fill(value, 4999);
        expect((await runSampler(kernels, settings, { logits })).result.errorCode).toBe("invalid-logits");
      }
      const logits = new Float32Array(5000).fill(Number.NEGATIVE_INFINITY);
      expect((await runSampler(kernels, settings, { logits })).result).toEqual({
        id: 0,
        errorCode: "no-candidate",
      });
      expect((await runSampler(kernels, settings, { logits: logits.fill(-1e9, 77, 78) })).result.id).toBe(77);
    }
  });

  test.each([
    { topK: 7 },
    { topK: 30, topP: 0.4 },
    { topP: 0.004 },
    { topP: 0 },
    { minP: 0.7 },
    { topP: 0.9, minP: 0.7 },
    { topK: 900, minP: 0.7 },
  ])("samples exactly the ids that %o keeps", async (truncation) => {
    const settings = { vocabSize: 5003, temperature: 0.9, seed: 5, ...truncation };
    const logits = createZipfLogits(new Random(2), 5003, 0.15);
    const probabilities = sampleProbabilities(settings, { logits, history: [] });
    const { ids } = await runSampler(kernels, settings, { logits }, 160);
    expect(new Set(ids)).toEqual(new Set([...probabilities.keys()].filter((id) => probabilities[id] > 0)));
  });

  test("gives the log-probabilities of the unchanged logits", async () => {
    const logits = createZipfLogits(new Random(3), 262_144);
    logits[9] = logits[200_000] = 11.5;
    const settings = { temperature: 2, logProbabilities: 20, adjustments: { repetitionPenalty: 2 } };
    const { result } = await runSampler(kernels, settings, { logits, history: [9] });
    const expected = logSoftmax(logits);
    const mostProbable = [...expected.keys()].sort((a, b) => expected[b] - expected[a]).slice(0, 20);
    expect(result.alternatives.map(({ id }) => id)).toEqual(mostProbable);
    expectClose(
      [result, ...result.alternatives].map(({ logProbability }) => logProbability),
      [result.id, ...mostProbable].map((id) => expected[id]),
    );

    const few = await runSampler(
      kernels,
      { logProbabilities: 5 },
      { logits: [0, Number.NEGATIVE_INFINITY, 0] },
    );
    expect(few.result.alternatives.map(({ id }) => id)).toEqual([0, 2]);
  });
});

describe("against the float64 reference", () => {
  let kernels: Kernels;
  beforeAll(async () => {
    kernels = new Kernels(await openDevice());
  });
  afterAll(() => kernels.device.destroy());

  test.each([
    [300, 6000, { temperature: 1 }],
    [3001, 2000, { temperature: 0.7, topK: 40 }],
    [3001, 2000, { temperature: 1.2, topP: 0.8 }],
    [3001, 2000, { temperature: 1.5, topK: 200, topP: 0.9, minP: 0.02 }],
    [262_144, 300, { temperature: 1.4 }],
    [262_144, 100, { temperature: 1.4, topP: 0.7 }],
  ])("frequencies over %i ids in %i draws with %o", async (vocabSize, sampleCount, truncation) => {
    const settings = { vocabSize, seed: 7, ...truncation };
    const logits = createZipfLogits(new Random(4), vocabSize);
    const { ids } = await runSampler(kernels, settings, { logits }, sampleCount);
    expectFrequencies(ids, sampleProbabilities(settings, { logits, history: [] }));
  });

  test("lists every id of a uniform vocabulary", async () => {
    const logits = new Float32Array(262_144);
    const settings = { temperature: 1, topK: 50, topP: 0.9, logProbabilities: 32 };
    const { ids, result } = await runSampler(kernels, settings, { logits }, 4);
    expect(Math.max(...ids)).toBeGreaterThan(100_000);
    expect(result.alternatives.map(({ id }) => id)).toEqual([...new Array(32).keys()]);
  });

  test("successive draws are independent, and repeat only with the seed", async () => {
    const inputs = { logits: new Float32Array(8) };
    const { ids } = await runSampler(kernels, { temperature: 1, seed: 1 }, inputs, 4000);
    const pairs = Array.from({ length: 2000 }, (_, i) => ids[2 * i] * 8 + ids[2 * i + 1]);
    expectFrequencies(pairs, new Array(64).fill(1 / 64));
    const resumed = await runSampler(
      kernels,
      { temperature: 1, seed: 1 },
      { ...inputs, history: ids.slice(0, 9) },
      30,
    );
    expect(resumed.ids).toEqual(ids.slice(9, 39));
    expect((await runSampler(kernels, { temperature: 1, seed: 2 }, inputs, 30)).ids).not.toEqual(
      ids.slice(0, 30),
    );
  });

  test.each([
    { repetitionPenalty: 1.7, minLength: 30 },
    { repetitionPenalty: 0.8, noRepeatNgramSize: 1 },
    { noRepeatNgramSize: 2 },
    { repetitionPenalty: 1.05, noRepeatNgramSize: 4, minLength: 50 },
  ])("follows its own history with %o", async (adjustments) => {
    const random = new Random(6);
    const [logits, bias] = [random.floats(130, 3), random.floats(130)];
    const inputs = {
      logits: logits.fill(9, 5, 6),
      bias,
      eosTokenIds: [5],
      history: random.integers(20, 130),
    };
    for (const truncation of [{}, { temperature: 1, topK: 1 }]) {
      const settings = { vocabSize: 130, adjustments, ...truncation };
      const expected = [...inputs.history];
      while (expected.length < 100) {
        expected.push(sampleProbabilities(settings, { ...inputs, history: expected }).indexOf(1));
      }
      expect((await runSampler(kernels, settings, inputs, 80)).ids).toEqual(expected.slice(20));
    }
  });

  test("rejects settings out of range", () => {
    expect(() => sample(kernels.profile, { vocabSize: 9, topP: Number.NaN })).toThrow(
      /topP must be from 0 to 1/,
    );
  });
});
