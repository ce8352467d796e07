/** The `fraction` quantile, with linear interpolation. */
export function percentile(values: readonly number[], fraction: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const position = fraction * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (above - below) * (position % 1);
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** The differences between successive times. */
export function computeIntervals(times: readonly number[]): number[] {
  return times.slice(1).map((time, index) => time - times[index]);
}

export function ratio(numerator: number | undefined, denominator: number | undefined): number | undefined {
  return numerator === undefined || denominator === undefined ? undefined : numerator / denominator;
}

export async function measureMs(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The line with the least squared relative error, so that small values count as much as large ones. */
export function fitLine(points: readonly { x: number; y: number }[]): { slope: number; intercept: number } {
  const computeWeightedSum = (term: (point: { x: number; y: number }) => number): number =>
    sum(points.map((point) => term(point) / point.y ** 2));
  const meanX = computeWeightedSum(({ x }) => x) / computeWeightedSum(() => 1);
  const meanY = computeWeightedSum(({ y }) => y) / computeWeightedSum(() => 1);
  const slope =
    computeWeightedSum(({ x, y }) => (x - meanX) * (y - meanY)) /
    computeWeightedSum(({ x }) => (x - meanX) ** 2);
  return { slope, intercept: meanY - slope * meanX };
}
