import { join } from "node:path";
import { createEngine, type Engine, type Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { copyFixture, patchJson } from "@longspan/testing/files";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { loadModel } from "../src/node/index.js";

/** The llama fixture's float32 keys and values: 2 layers of 2 heads of 16 channels. An upper bound for f16. */
const BYTES_PER_POSITION = 2 * 2 * 2 * 16 * 4;

let gpu: Gpu;
beforeAll(async () => {
  gpu = await openGpu();
});
afterAll(() => gpu.dispose());

async function loadLongModel(options) {
  const directory = copyFixture("checkpoints/llama");
  patchJson(join(directory, "config.json"), { max_position_embeddings: 32_768 });
  const model = await loadModel(directory, { gpu, ...options });
  onTestFinished(() => model.dispose());
  return model;
}

/** Returns a function that sums the KV cache buffers that were created since and are not released. */
function trackCacheBytes() {
  const [create, release] = [vi.spyOn(gpu, "createBuffer"), vi.spyOn(gpu, "release")];
  onTestFinished(() => vi.restoreAllMocks());
  return () => {
    const released = new Set(release.mock.calls.map(([buffer]) => buffer));
    return create.mock.results
      .filter(({ value }, index) => create.mock.calls[index][0] === "cache" && !released.has(value))
      .reduce((sum, { value }) => sum + value.size, 0);
  };
}

test.each([
  ["30,000 tokens that are cancelled in prefill", 30_000, 8192],
  ["3 tokens, whose caches are rounded up", 3, 600],
])("8 prompts of %s leave no more memory than cachedTokens", async (_, promptLength, cachedTokens) => {
  const model = await loadLongModel({ cachedTokens });
  const getCacheBytes = trackCacheBytes();
  // A request that fails on NaN logits runs after all queued work, and leaves no cache.
  const waitForQueue = async () => {
    const generation = model.generate([1], { processLogits: (logits) => logits.fill(Number.NaN) });
    await expect(generation).rejects.toMatchObject({ code: "invalid-logits" });
    await new Promise(setImmediate);
  };
  for (let id = 10; id < 18; id++) {
    const generation = model.generate(new Array(promptLength).fill(id));
    await Promise.resolve(); // The scheduler queues the first chunk.
    generation.cancel();
    await waitForQueue();
  }
  const { stats } = await model.generate([17, 17, 17], { maxNewTokens: 1 });
  expect(stats.cachedTokens).toBe(2);
  await waitForQueue();
  expect(getCacheBytes()).toBeGreaterThan(0);
  expect(getCacheBytes()).toBeLessThanOrEqual(cachedTokens * BYTES_PER_POSITION);
});

test.each([17, 40])("%i requests with hooks create no bind group in steady decoding", async (count) => {
  const model = await loadLongModel({ maxBatchSize: count });
  const createBindGroup = vi.spyOn(gpu.device, "createBindGroup");
  onTestFinished(() => vi.restoreAllMocks());
  // The hooks advance in lockstep, and record the bind groups created before each step.
  const totals = [];
  let waiting = [];
  const processLogits = () =>
    new Promise<void>((resolve) => {
      if (waiting.push(resolve) < count) return;
      totals.push(createBindGroup.mock.calls.length);
      for (const resume of waiting) resume();
      waiting = [];
    });
  const prompts = Array.from({ length: count }, (_, index) => [10 + index, 5]);
  await Promise.all(model.generateBatch(prompts, { maxNewTokens: 4, ignoreEos: true, processLogits }));
  expect(totals).toEqual([totals[0], totals[1], totals[1], totals[1]]);
});

test("20 unbatched sequences of different capacities create no bind group in steady decoding", async () => {
  let engine: Engine;
  await loadLongModel({
    createEngine: async (model, options) => (engine = await createEngine(gpu, model, options)),
  });
  const caches = Array.from({ length: 20 }, (_, index) => engine.createCache("short", 256 * (index + 1)));
  const stepAll = () => Promise.all(caches.map((cache) => engine.logits(cache, [5])));
  await stepAll();
  const createBindGroup = vi.spyOn(gpu.device, "createBindGroup");
  onTestFinished(() => vi.restoreAllMocks());
  await stepAll();
  expect(createBindGroup).toHaveBeenCalledTimes(0);
});
