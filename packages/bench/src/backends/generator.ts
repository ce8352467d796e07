// Greedy generation as every backend implements it, and how it is timed. This also runs in the browser.
import { computeIntervals, median, percentile, sum } from "../harness/statistics.js";
import type { Sample } from "../harness/suite.js";

/** Totals since the start. A backend omits the counters that it cannot measure. */
export interface Counters {
  dispatches?: number;
  bytesRead?: number;
  peakGpuBytes?: number;
}

export interface Generator {
  /**
   * `count` greedy ids for each prompt, with no stop at EOS. `onStep` is called when every sequence has its next id.
   * Prompts that were also the last call's are not prefilled again, where the backend can keep them.
   */
  generate(prompts: number[][], count: number, onStep: () => void): Promise<number[][]>;
  /** Called before the clock starts, for a cache that has to be filled with zeros from the host. */
  reserve?(prompts: number[][], count: number): Promise<void>;
  counters(): Counters;
  /** The GPU's milliseconds by kernel, divided by the `iterationCount` of `work`. */
  profile?(work: () => Promise<unknown>, iterationCount: number): Promise<Record<string, number>>;
}

export interface TimedGeneration extends Sample {
  tokens: number[][];
}

export async function timeGeneration(
  generator: Generator,
  prompts: number[][],
  count: number,
): Promise<TimedGeneration> {
  const times: number[] = [];
  const snapshots: Counters[] = [];
  await generator.reserve?.(prompts, count);
  const start = performance.now();
  const tokens = await generator.generate(prompts, count, () => {
    times.push(performance.now() - start);
    snapshots.push(generator.counters());
  });
  const intervals = computeIntervals(times);
  // Between two tokens, a backend that queues ahead submits none, one or several of its equal steps.
  const getCountPerStep = (counter: keyof Counters): number => {
    const increases = computeIntervals(snapshots.map((snapshot) => snapshot[counter] ?? 0));
    return Math.min(...increases.filter((increase) => increase > 0));
  };
  const metrics = {
    firstTokenMs: times[0],
    stepMs: sum(intervals) / intervals.length,
    p50: median(intervals),
    p99: percentile(intervals, 0.99),
    worst: percentile(intervals, 1),
    dispatches: getCountPerStep("dispatches"),
    bytesRead: getCountPerStep("bytesRead"),
    peakGpuBytes: generator.counters().peakGpuBytes ?? Number.NaN,
  };
  const finiteMetrics = Object.entries(metrics).filter(([, value]) => Number.isFinite(value));
  return { tokens, metrics: Object.fromEntries(finiteMetrics), series: { waits: intervals } };
}
