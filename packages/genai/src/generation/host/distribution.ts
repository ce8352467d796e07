/** The ids of the `count` highest finite scores and any that tie with the last, highest first. 0 takes them all. */
export function rankIds(scores: Float32Array, count: number): number[] {
  const threshold = (count > 0 ? scores.toSorted().at(-count) : undefined) ?? -Infinity;
  const ids: number[] = [];
  for (let id = 0; id < scores.length; id++) {
    if (scores[id] >= threshold && scores[id] > -Infinity) ids.push(id);
  }
  return ids.sort((a, b) => scores[b] - scores[a]);
}

export function computeLogSoftmax(values: readonly number[]): number[] {
  const max = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const logSum = Math.log(values.reduce((sum, value) => sum + Math.exp(value - max), 0));
  return values.map((value) => value - max - logSum);
}

/** −Σ p log p, in nats. */
export function computeEntropy(logProbabilities: readonly number[]): number {
  return logProbabilities.reduce((sum, value) => sum - Math.exp(value) * value, 0);
}
