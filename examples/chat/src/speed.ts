/** Statistics of a response's token times. The first token includes prefill, so it is excluded. */
export interface Speed {
  tokensPerSecond: number | undefined;
  /** The maximum of the y axis: a round number that no token exceeds. */
  axisMaxMs: number;
  /** Time per token in a box of 100 by 100, with y downwards. */
  points: [x: number, y: number][];
}

/** Until a response has this many tokens, its line grows from the left. */
const MIN_AXIS_LENGTH = 32;

/** `timesMs` counts from the request. */
export function computeSpeed(timesMs: readonly number[]): Speed {
  const intervals = timesMs.slice(1).map((time, index) => time - timesMs[index]);
  const elapsed = intervals.reduce((sum, interval) => sum + interval, 0);
  const axisMaxMs = roundUp(intervals.reduce((max, interval) => Math.max(max, interval), 1));
  const axis = Math.max(intervals.length - 1, MIN_AXIS_LENGTH);
  return {
    tokensPerSecond: elapsed > 0 ? (1000 * intervals.length) / elapsed : undefined,
    axisMaxMs,
    points: intervals.map((interval, index) => [(100 * index) / axis, 100 * (1 - interval / axisMaxMs)]),
  };
}

/** The next of 1, 2, 5, 10, 20, 50 and so on. */
function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}
