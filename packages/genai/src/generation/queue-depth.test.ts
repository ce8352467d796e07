import { expect, onTestFinished, test, vi } from "vitest";
import { computeToyTokens, ToyEngine } from "../../test/toy-engine.js";
import { LanguageModel } from "./language-model.js";

interface Timing {
  /** The device's and the host's time for one call. */
  deviceMs: number;
  hostMs: number;
  /** Completions are reported at multiples of this. */
  pollMs: number;
}

/** An engine on a simulated clock, which `performance.now` reads. */
class TimedEngine extends ToyEngine {
  time = 0;
  maxInFlightCount = 0;
  #deviceFreeTime = 0;
  #inFlightCount = 0;
  #lastReport = Promise.resolve();

  constructor(public timing: Timing) {
    super();
    vi.spyOn(performance, "now").mockImplementation(() => this.time);
    onTestFinished(() => vi.restoreAllMocks());
  }

  override resolveAsync<T>(value: T): Promise<T> {
    const { deviceMs, hostMs, pollMs } = this.timing;
    this.time += hostMs;
    this.#deviceFreeTime = Math.max(this.#deviceFreeTime, this.time) + deviceMs;
    const reportTime = Math.ceil(this.#deviceFreeTime / pollMs) * pollMs;
    this.maxInFlightCount = Math.max(this.maxInFlightCount, ++this.#inFlightCount);
    this.#lastReport = this.#lastReport.then(async () => {
      await new Promise(setImmediate);
      this.time = Math.max(this.time, reportTime);
      this.#inFlightCount--;
    });
    return this.#lastReport.then(() => value);
  }
}

const FIREFOX = { deviceMs: 5, hostMs: 0.5, pollMs: 100 };

test.each([
  ["a slow device", { deviceMs: 80, hostMs: 1, pollMs: 1 }],
  ["a fast device", { deviceMs: 1, hostMs: 0.6, pollMs: 0.01 }],
  ["a host that is slower than its device", { deviceMs: 1, hostMs: 12, pollMs: 0.01 }],
])("%s keeps two steps in flight, and its slower side busy", async (_name, timing) => {
  const engine = new TimedEngine(timing);
  await new LanguageModel({ engine }).generate([1], { maxNewTokens: 100 });
  expect(engine.maxInFlightCount).toBe(2);
  expect(engine.time).toBeLessThan(102 * Math.max(timing.deviceMs, timing.hostMs));
});

test.each([2, 5, 20, 70])(
  "steps of %i ms keep the device busy when it reports every 100 ms",
  async (deviceMs) => {
    const engine = new TimedEngine({ ...FIREFOX, deviceMs });
    const { stats } = await new LanguageModel({ engine }).generate([1], { maxNewTokens: 800 });
    expect(stats.tokenTimesMs[700] - stats.tokenTimesMs[200]).toBeLessThanOrEqual(
      1.05 * 500 * deviceMs + FIREFOX.pollMs,
    );
    expect(engine.maxInFlightCount).toBeLessThanOrEqual(2 + (3 * 100) / deviceMs);
  },
);

test("the depth falls again when the waits end, and an explicit depth never changes", async () => {
  const engine = new TimedEngine(FIREFOX);
  const model = new LanguageModel({ engine });
  await model.generate([1], { maxNewTokens: 200 });
  engine.timing = { ...FIREFOX, pollMs: 0.01 };
  await model.generate([2], { maxNewTokens: 200 });
  expect(engine.steps.at(-1).inFlightCount).toBe(1);

  const fixed = new TimedEngine(FIREFOX);
  await new LanguageModel({ engine: fixed, queueDepth: 3 }).generate([1], { maxNewTokens: 50 });
  expect(fixed.maxInFlightCount).toBe(3);
});

test("a fast device gets 50 ms of a prompt's chunks ahead, and a slow one two chunks", async () => {
  for (const [deviceMs, expected] of [
    [5, 11],
    [500, 2],
  ]) {
    const engine = new TimedEngine({ deviceMs, hostMs: 0, pollMs: 1 });
    await new LanguageModel({ engine }).generate(new Array(800).fill(1), { maxNewTokens: 1 });
    expect(engine.maxInFlightCount).toBe(expected);
  }
});

test("steps queued far past EOS change neither a seeded response nor the next turn", async () => {
  const settings = { temperature: 1, seed: 7, minNewTokens: 150 };
  const expected = await new LanguageModel({
    engine: new ToyEngine(),
    eosTokenIds: [9],
    queueDepth: 1,
  }).generate([1], settings);
  const engine = new TimedEngine(FIREFOX);
  const model = new LanguageModel({ engine, eosTokenIds: [9] });
  const { tokenIds, finishReason } = await model.generate([1], settings);
  expect([tokenIds, finishReason]).toEqual([expected.tokenIds, "eos"]);
  expect(engine.steps.length).toBeGreaterThan(tokenIds.length + 10);

  const prompt = [1, ...tokenIds, 2, 3];
  const next = await model.generate(prompt, { maxNewTokens: 5, ignoreEos: true });
  expect(next.tokenIds).toEqual(computeToyTokens(prompt, 5));
  expect(next.stats.cachedTokens).toBe(1 + tokenIds.length);
});
