import { measureMs } from "./statistics.js";
import type { Runner } from "./suite.js";

const ROUND_MS = 100;

/**
 * Measures the metric `ms` for one copy. `work(count)` queues `count × copyCount` copies and waits once. The warm-up
 * finds the count that fills a round, so that the wait adds the same small fraction for every backend.
 */
export function createRepeatedRun(work: (count: number) => Promise<unknown>, copyCount = 1): Runner["run"] {
  let count = 1;
  return async (round) => {
    let ms = await measureMs(() => work(count));
    if (round > 0) return { metrics: { ms: ms / count / copyCount } };
    ms = await measureMs(() => work(count)); // The first call also compiled.
    while (ms < ROUND_MS / 2) {
      count = Math.floor((count * ROUND_MS) / ms);
      ms = await measureMs(() => work(count));
    }
    return { metrics: { ms: ms / count / copyCount } };
  };
}
