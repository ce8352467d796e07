import { join } from "node:path";
import type { Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { expectClose, Random } from "@longspan/testing";
import { copyFixture, patchJson } from "@longspan/testing/files";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { loadModel } from "../src/node/index.js";

let gpu: Gpu;
beforeAll(async () => {
  gpu = await openGpu();
});
afterAll(() => gpu.dispose());

async function openEngine() {
  const directory = copyFixture("checkpoints/llama");
  patchJson(join(directory, "config.json"), { max_position_embeddings: 1024 });
  const model = await loadModel(directory, { gpu, precision: "f32", tuning: { packsBatches: true } });
  onTestFinished(() => model.dispose());
  return model.engine;
}

async function startSequence(engine, ids) {
  const cache = engine.createCache("short");
  await engine.append(cache, ids);
  return { cache, sampler: engine.createSampler({}, ids), ids: [7] };
}

test("a stable batch takes one attention dispatch per layer, and allocates nothing per step", async () => {
  const engine = await openEngine();
  const entries = await Promise.all([1, 2, 3].map((id) => startSequence(engine, [id, 9])));
  const countAttention = async () => {
    const compute = vi.spyOn(gpu, "compute");
    await engine.step(entries);
    const dispatches = compute.mock.calls.flatMap(([, ...lists]) => lists.flat());
    compute.mockRestore();
    return dispatches.filter(({ name }) => name === "attention").length;
  };
  const counts = [];
  for (let step = 0; step < 5; step++) counts.push(await countAttention());
  const createBuffer = vi.spyOn(gpu.device, "createBuffer");
  onTestFinished(() => createBuffer.mockRestore());
  await engine.step(entries);

  expect(counts).toEqual([6, 6, 6, 2, 2]);
  expect(createBuffer).not.toHaveBeenCalled();

  const bytesBefore = gpu.liveBytes;
  entries[1].cache.dispose();
  await engine.logits(entries[0].cache, [1]);
  expect([entries[0].cache.batch, entries[2].cache.batch]).toEqual([undefined, undefined]);
  expect(gpu.liveBytes).toBeLessThan(bytesBefore);
});

test.each([1, 2, 3, 4])(
  "steps, forks, rewinds, growth and disposal give a cache-free pass's logits, seed %i",
  async (seed) => {
    const random = new Random(seed);
    const engine = await openEngine();
    const createSequence = async () => {
      const history = random.integers(random.choice(1, 9, 250, 300), 300);
      return { ...(await startSequence(engine, history)), history };
    };
    const sequences = [await createSequence(), await createSequence(), await createSequence()];
    let packedCount = 0;
    for (let iteration = 0; iteration < 6; iteration++) {
      const members = sequences.filter((_, index) => index < 2 || random.integer(2) === 0);
      const steps = Array.from({ length: random.choice(2, 5, 7) }, () => {
        for (const { history } of members) history.push(random.integer(300));
        return engine.step(
          members.map(({ cache, sampler, history }) => ({ cache, sampler, ids: history.slice(-1) })),
        );
      });
      await Promise.all(steps);
      if (members[0].cache.batch) packedCount++;
      const index = random.integer(sequences.length);
      const sequence = sequences[index];
      const length = 1 + random.integer(sequence.history.length);
      const action = random.choice("fork", "rewind", "replace");
      if (action === "replace") {
        sequence.cache.dispose();
        sequences[index] = await createSequence();
        continue;
      }
      if (action === "fork") sequence.cache = sequence.cache.fork(length);
      else sequence.cache.rewind(length);
      sequence.history.length = length;
    }

    expect(packedCount).toBeGreaterThan(0);
    for (const { cache, history } of sequences) {
      expectClose(
        await engine.logits(cache, [3]),
        await engine.logits(engine.createCache("short"), [...history, 3]),
        1e-4,
      );
    }
  },
);
