import { Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { getFixturePath, Random } from "@longspan/testing";
import { openDevice } from "@longspan/testing/gpu";
import { expect, test, vi } from "vitest";
import { loadModel } from "../src/node/index.js";
import { readCases } from "./cases.js";

const FIXTURE = "checkpoints/phi3";
const LOST = { code: "device-lost" };
const [, { prompt, tokens }] = readCases(FIXTURE);

async function expectWorkingModel(options = {}) {
  const model = await loadModel(getFixturePath(FIXTURE), options);
  expect((await model.generate(prompt, { temperature: 0, maxNewTokens: 24 })).tokenIds).toEqual(tokens);
  model.dispose();
}

test("device loss in a load rejects it, and a new load works", async () => {
  const device = await openDevice();
  const onProgress = ({ stage }) => stage === "upload" && device.destroy();
  await expect(loadModel(getFixturePath(FIXTURE), { device, onProgress })).rejects.toMatchObject(LOST);
  await expectWorkingModel();
});

test.each(["prefill", "decode"])(
  "device loss in %s rejects running, waiting and later calls",
  async (stage) => {
    const device = await openDevice();
    const model = await loadModel(getFixturePath(FIXTURE), { device, maxBatchSize: 2 });
    const generations = [
      model.generate(prompt, { ignoreEos: true }),
      model.generate(new Array(200).fill(9), { ignoreEos: true, processLogits() {} }),
      model.generate(prompt),
    ];
    await (stage === "decode" ? generations[0][Symbol.asyncIterator]().next() : Promise.resolve());
    device.destroy();
    for (const generation of generations) await expect(generation).rejects.toMatchObject(LOST);
    await expect(model.generate(prompt)).rejects.toMatchObject(LOST);
    model.dispose();
  },
);

test("a caller's device stays usable after a model is disposed of during a generation", async () => {
  const device = await openDevice();
  const errors = [];
  device.addEventListener("uncapturederror", ({ error }) => errors.push(error.message));
  const gpu = new Gpu(device);
  const model = await loadModel(getFixturePath(FIXTURE), { gpu });
  const generation = model.generate(prompt, { ignoreEos: true });
  await generation[Symbol.asyncIterator]().next();
  model.dispose();
  await expect(generation).rejects.toMatchObject({ code: "disposed" });
  await vi.waitFor(() => expect(gpu.liveBytes).toBe(0), 60_000); // A step that is being planned ends first.
  await expectWorkingModel({ device });
  expect(errors).toEqual([]);
  device.destroy();
});

test("live bytes stay flat over 1,000 generations, some aborted, and are zero after disposal", async () => {
  const gpu = await openGpu();
  const model = await loadModel(getFixturePath(FIXTURE), { gpu });
  const random = new Random(1);
  const outcomes = new Set();
  const generateOne = async () => {
    const controller = new AbortController();
    const ids = [...prompt.slice(0, random.integer(20)), ...random.integers(1 + random.integer(20), 320)];
    const settings = random.integer(4) ? {} : { temperature: 1, topK: 9, repetitionPenalty: 1.1, seed: 1 };
    const generation = model.generate(ids, { ...settings, maxNewTokens: 3, signal: controller.signal });
    const outcome = random.integer(6);
    if (outcome === 0) queueMicrotask(() => controller.abort());
    if (outcome === 1)
      void generation[Symbol.asyncIterator]()
        .next()
        .then(() => controller.abort());
    if (outcome === 2) for await (const _ of generation) break;
    outcomes.add(
      await generation.then(
        ({ finishReason }) => finishReason,
        ({ name }) => name,
      ),
    );
  };

  const peaks = [];
  for (let quarter = 0; quarter < 4; quarter++) {
    gpu.peakBytes = 0;
    for (let group = 0; group < 50; group++) await Promise.all(Array.from({ length: 5 }, generateOne));
    peaks.push(gpu.peakBytes);
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(["length", "cancelled", "AbortError"]));
  expect(peaks[3]).toBeLessThan(1.1 * peaks[0]);
  model.dispose();
  await vi.waitFor(() => expect(gpu.liveBytes).toBe(0), 60_000);
  gpu.dispose();
});
