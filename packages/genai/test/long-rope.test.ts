import type { Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { getFixturePath } from "@longspan/testing";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { type LanguageModel, loadModel } from "../src/node/index.js";
import { readCases } from "./cases.js";

// Two layers, partial rotary and a threshold of 32. The expected tokens come from a cache-free pass for each: of
// transformers for the checkpoint, and of ONNX Runtime for the exports. The prompts have 3, 20, 31, 32, 33 and 45 ids.

let gpu: Gpu;
beforeAll(async () => {
  gpu = await openGpu();
});
afterAll(() => gpu.dispose());

describe.each([
  ["a checkpoint", "checkpoints/phi3"],
  ["tables chosen by If", "genai/phi3-int4"],
  ["joined tables, chosen by a provider option", "genai/phi3-q4f16-graph"],
  ["joined tables, chosen by position", "genai/phi3-q4f16-dml"],
])("%s", (_, fixture) => {
  const cases = readCases(fixture);
  let model: LanguageModel;
  beforeAll(async () => {
    model = await loadModel(getFixturePath(fixture), { gpu, longRopeSlice: 4 });
  });
  beforeEach(() => model.clearCache());
  afterAll(() => model.dispose());

  /** Generates tokens[from..to) of a case, given the earlier ones. Returns how much was cached. */
  async function expectTokens({ prompt, tokens }, from, to, longRope = "exact") {
    const options = { temperature: 0, maxNewTokens: to - from, longRope };
    const { tokenIds, stats } = await model.generate([...prompt, ...tokens.slice(0, from)], options);
    expect(tokenIds).toEqual(tokens.slice(from, to));
    return stats.cachedTokens;
  }

  test.each(["exact", "recompute"])(
    "%s is right for prompts before, on and past the threshold",
    async (policy) => {
      for (const testCase of cases) await expectTokens(testCase, 0, 24, policy);
    },
  );

  test("an append crosses the threshold", async () => {
    await expectTokens(cases[1], 0, 3);
    expect(await expectTokens(cases[1], 5, 7)).toBe(22);
    expect(await expectTokens(cases[1], 16, 20)).toBe(0);
    expect(await expectTokens(cases[1], 21, 24)).toBe(39);
  });

  test("a rewind returns below the threshold, and generation crosses it again", async () => {
    await expectTokens(cases[1], 0, 24);
    await expectTokens(cases[1], 4, 9);
    await expectTokens(cases[1], 6, 24);
  });

  test("each sequence in a batch switches when its own length passes the threshold", async () => {
    const prompts = cases.map(({ prompt }) => prompt);
    const results = await Promise.all(model.generateBatch(prompts, { temperature: 0, maxNewTokens: 24 }));
    expect(results.map(({ tokenIds }) => tokenIds)).toEqual(cases.map(({ tokens }) => tokens));
  });
});

test("long takes the long factors from the start, whatever is cached", async () => {
  const model = await loadModel(getFixturePath("checkpoints/phi3"), { gpu, longRope: "long" });
  for (const { prompt, longTokens } of readCases("checkpoints/phi3")) {
    await model.generate(prompt, { maxNewTokens: 2, longRope: "exact" });
    expect((await model.generate(prompt, { temperature: 0, maxNewTokens: 24 })).tokenIds).toEqual(longTokens);
  }
  model.dispose();
});
