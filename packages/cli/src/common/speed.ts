/** The rate after the first token, which needs at least two. */
export function computeTokensPerSecond(tokenTimesMs: readonly number[]): number {
  const last = tokenTimesMs.length - 1;
  return (1000 * last) / (tokenTimesMs[last] - tokenTimesMs[0]);
}
