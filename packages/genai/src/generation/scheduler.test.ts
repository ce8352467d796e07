import { Random } from "@longspan/testing";
import { expect, test } from "vitest";
import { computeToyLogits, computeToyTokens, ToyEngine } from "../../test/toy-engine.js";
import { LanguageModel } from "./language-model.js";

const waitForTicks = async (count) => {
  for (let i = 0; i < count; i++) await new Promise(setImmediate);
};

test("random overlapping requests each get their cache-free tokens, and leave nothing behind", async () => {
  for (let seed = 0; seed < 60; seed++) {
    const random = new Random(seed);
    const threshold = 10 + random.integer(30);
    const engine = new ToyEngine({ longRopeThreshold: threshold, chunkSize: 1 + random.integer(20) });
    const model = new LanguageModel({
      engine,
      longRopeSlice: 2 + random.integer(9),
      queueDepth: 1 + random.integer(4),
      maxBatchSize: 1 + random.integer(5),
      cachedTokens: random.integer(4) * 60,
    });
    const earlier = [[1]];
    const runClient = async () => {
      for (let turn = 0; turn < 8; turn++) {
        await waitForTicks(random.integer(5));
        const base = earlier[random.integer(earlier.length)];
        const kept = random.integer(2) ? base : base.slice(0, 1 + random.integer(base.length));
        const prompt = [...kept, ...random.integers(random.integer(15), 50)];
        const longRope = ["exact", "exact", "long", "recompute"][random.integer(4)];
        const maxNewTokens = random.integer(25);
        const processLogits = random.integer(5) ? undefined : () => waitForTicks(random.integer(3));
        const generation = model.generate(prompt, { maxNewTokens, longRope, processLogits });
        if (random.integer(4) === 0) void waitForTicks(random.integer(20)).then(generation.cancel);
        const { tokenIds, finishReason } = await generation;
        const count = finishReason === "cancelled" ? tokenIds.length : maxNewTokens;
        expect(tokenIds, `seed ${seed}`).toEqual(
          computeToyTokens(prompt, count, longRope === "long" ? 0 : threshold),
        );
        earlier.push([...prompt, ...tokenIds]);
      }
    };
    await Promise.all([runClient(), runClient(), runClient(), runClient()]);
    model.clearCache();
    expect([engine.caches.size, engine.samplers.size]).toEqual([0, 0]);
  }
});

test("a batch shares its steps, each queued before the last one's ids arrive, and none past the end", async () => {
  const engine = new ToyEngine();
  await Promise.all(
    new LanguageModel({ engine }).generateBatch([[1], [2, 3], [4, 5, 6]], { maxNewTokens: 5 }),
  );
  expect(engine.steps.map(({ batchSize }) => batchSize)).toEqual([3, 3, 3, 3, 3]);
  expect(engine.steps.map(({ inFlightCount }) => inFlightCount)).toEqual([0, 1, 1, 1, 1]);
});

test("a long prompt delays a running generation by one chunk at a time", async () => {
  const engine = new ToyEngine();
  const model = new LanguageModel({ engine });
  await Promise.all(model.generateBatch([[1], new Array(100).fill(2)], { maxNewTokens: 30 }));
  expect(Math.max(...engine.steps.map(({ positionCount }) => positionCount))).toBe(engine.chunkSize + 1);
});

test("aborting stops a prefill between chunks, a decode, and a waiting request", async () => {
  const engine = new ToyEngine();
  const model = new LanguageModel({ engine, maxBatchSize: 2, cachedTokens: 0 });
  const controller = new AbortController();
  const generations = model.generateBatch([[1], new Array(1000).fill(2), [3]], { signal: controller.signal });
  await waitForTicks(3);
  controller.abort(new Error("enough"));
  const positionCount = engine.positionCount;
  for (const generation of generations) await expect(generation).rejects.toThrow("enough");
  await expect(model.generate([1], { signal: controller.signal })).rejects.toThrow("enough");
  await waitForTicks(5);
  expect(positionCount).toBeLessThan(100);
  expect([engine.positionCount, engine.caches.size, engine.samplers.size]).toEqual([positionCount, 0, 0]);
});

test("NaN logits end their own request in an error, and no other", async () => {
  const getLogits = (variant, ids) =>
    computeToyLogits(variant, ids, 50).fill(Number.NaN, ids[0] === 7 && ids.length > 2 ? 49 : 50);
  const model = new LanguageModel({ engine: new ToyEngine({ getLogits }) });
  const [bad, good] = model.generateBatch([[7], [8]], { maxNewTokens: 9 });
  const seen = [];
  const readTokens = async () => {
    for await (const { id } of bad) seen.push(id);
  };
  await expect(readTokens()).rejects.toMatchObject({ code: "invalid-logits" });
  expect(seen).toEqual(computeToyTokens([7], 2));
  expect((await good).tokenIds).toEqual(computeToyTokens([8], 9));
});

test("an engine error fails the running requests and frees every cache, and later requests succeed", async () => {
  const engine = new ToyEngine();
  const model = new LanguageModel({ engine });
  await model.generate([5, 6], { maxNewTokens: 2 });
  const running = model.generateBatch([[1], new Array(99).fill(2)]);
  await waitForTicks(2);
  engine.failure = new Error("out of memory");
  for (const generation of running) await expect(generation).rejects.toThrow("out of memory");
  expect(engine.caches.size).toBe(0);
  const later = model.generate([1], { maxNewTokens: 4 });
  engine.failure = undefined;
  expect((await later).tokenIds).toEqual(computeToyTokens([1], 4));
});

test("disposal rejects running, waiting and later requests", async () => {
  const engine = new ToyEngine();
  const model = new LanguageModel({ engine, maxBatchSize: 1 });
  const generations = model.generateBatch([[1], [2]]);
  await waitForTicks(2);
  model.dispose();
  for (const generation of generations) await expect(generation).rejects.toMatchObject({ code: "disposed" });
  expect(() => model.generate([1])).toThrow("disposed of");
  expect([engine.caches.size, engine.samplers.size]).toEqual([0, 0]);
});
