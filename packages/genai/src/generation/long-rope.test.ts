import { Random } from "@longspan/testing";
import { expect, test } from "vitest";
import { computeToyTokens, ToyEngine } from "../../test/toy-engine.js";
import { LanguageModel } from "./language-model.js";

const THRESHOLD = 4096;

/** The positions that the engine computed for each token. */
async function countPositionsPerToken(promptLength, maxNewTokens, longRope) {
  const engine = new ToyEngine({ longRopeThreshold: THRESHOLD, maxLength: 131_072, chunkSize: 256 });
  const prompt = new Random(1).integers(promptLength, 50);
  const { tokenIds } = await new LanguageModel({ engine }).generate(prompt, { maxNewTokens, longRope });
  expect(tokenIds).toEqual(computeToyTokens(prompt, maxNewTokens, longRope === "long" ? 0 : THRESHOLD));
  expect(engine.caches.size).toBe(1);
  return engine.steps.map(({ positionCount }) => positionCount);
}

const computeSum = (values) => values.reduce((a, b) => a + b);

test("exact spreads the work that recompute does in one step", async () => {
  const [exact, recompute] = [
    await countPositionsPerToken(3836, 300, "exact"),
    await countPositionsPerToken(3836, 300, "recompute"),
  ];
  expect(Math.max(...recompute.slice(1))).toBe(THRESHOLD + 1);
  expect(exact[0]).toBe(3836 + 16);
  expect(Math.max(...exact.slice(1))).toBe(17);
  expect(computeSum(exact)).toBe(computeSum(recompute));
});

test("with too few steps left, the rest is prefilled before the first token", async () => {
  const [first, ...rest] = await countPositionsPerToken(THRESHOLD - 3, 10, "exact");
  expect(first).toBe(THRESHOLD - 3 + (THRESHOLD - 3 * 16));
  expect(rest).toEqual([17, 17, 16, 2, 1, 1, 1, 1, 1]);
});

test.each([
  ["ends on the threshold", THRESHOLD - 9, 10, "exact"],
  ["starts past the threshold", THRESHOLD + 1, 10, "exact"],
  ["is long from the start", THRESHOLD - 3, 10, "long"],
])("a request that %s does no extra prefill", async (_, promptLength, count, policy) => {
  expect(await countPositionsPerToken(promptLength, count, policy)).toEqual([
    promptLength,
    ...new Array(count - 1).fill(1),
  ]);
});

test("a request that can cross does no extra prefill while the threshold is far", async () => {
  const engine = new ToyEngine({ longRopeThreshold: THRESHOLD, maxLength: 131_072, chunkSize: 256 });
  let count = 0;
  for await (const _ of new LanguageModel({ engine }).generate(new Array(3700).fill(1)))
    if (++count === 100) break;
  expect(engine.positionCount).toBeLessThanOrEqual(3700 + 101);
});

test("the next turn continues with the long cache that the last one began", async () => {
  const engine = new ToyEngine({ longRopeThreshold: 1000, chunkSize: 256 });
  const model = new LanguageModel({ engine });
  const ids = new Array(980).fill(1);
  for await (const { id } of model.generate(ids)) if (ids.push(id) === 985) break;
  const before = engine.positionCount;
  ids.push(...new Array(40).fill(2));
  expect((await model.generate(ids, { maxNewTokens: 3 })).tokenIds).toEqual(computeToyTokens(ids, 3, 1000));
  expect(engine.positionCount - before).toBeLessThan(300);
});

test("a model without LongRoPE uses no cache variant, whatever the policy", async () => {
  const engine = new ToyEngine();
  const { tokenIds } = await new LanguageModel({ engine }).generate([1, 2], {
    maxNewTokens: 3,
    longRope: "long",
  });
  expect(tokenIds).toEqual(computeToyTokens([1, 2], 3));
  expect([...engine.caches].map(({ variant }) => variant)).toEqual([undefined]);
});
