import type { GenerationSettings } from "../settings.js";
import { computeEntropy, computeLogSoftmax, rankIds } from "./distribution.js";

/** Top-H measures entropy over this many tokens, as in transformers. */
const TOP_H_CANDIDATES = 100;

/** Given the candidates' log-probabilities, highest first, returns a test of whether a candidate stays. */
type Filter = (logProbabilities: number[]) => (logProbability: number, rank: number) => boolean;

/** The ids that may be sampled. Each filter sees the distribution renormalized over what the earlier ones kept. */
export function selectCandidates(scores: Float32Array, settings: GenerationSettings): number[] {
  const { temperature, topH, topK = 0, topP = 1, minP, typicalP = 1, epsilonCutoff, etaCutoff } = settings;
  let ids = topH ? rankIds(scores, TOP_H_CANDIDATES).slice(0, TOP_H_CANDIDATES) : rankIds(scores, topK);
  const applyFilter = (filter: Filter): void => {
    const logProbabilities = computeLogSoftmax(ids.map((id) => scores[id] / (temperature || 1)));
    const isKept = filter(logProbabilities);
    ids = ids.filter((_, rank) => isKept(logProbabilities[rank], rank));
  };
  if (topH) applyFilter(createEntropyFilter(topH));
  if (topK) applyFilter(createThresholdFilter((values) => values[topK - 1] ?? -Infinity));
  if (topP < 1) applyFilter(createThresholdFilter((values) => findMassBoundary(values, topP)));
  if (minP) applyFilter(createThresholdFilter(([max]) => max + Math.log(minP)));
  if (typicalP < 1) applyFilter(createTypicalFilter(typicalP));
  if (epsilonCutoff) applyFilter(createThresholdFilter(() => Math.log(epsilonCutoff)));
  if (etaCutoff) {
    // η = min(ε, √ε · exp(−entropy))
    const logEpsilon = Math.log(etaCutoff);
    applyFilter(
      createThresholdFilter((values) => Math.min(logEpsilon, logEpsilon / 2 - computeEntropy(values))),
    );
  }
  return ids;
}

/** Keeps the log-probabilities that reach a threshold, and always the highest. */
function createThresholdFilter(getThreshold: (logProbabilities: number[]) => number): Filter {
  return (logProbabilities) => {
    const threshold = Math.min(getThreshold(logProbabilities), logProbabilities[0]);
    return (value) => value >= threshold;
  };
}

/** Top-H: the longest prefix whose terms −p log p sum to at most `fraction` of the entropy. */
function createEntropyFilter(fraction: number): Filter {
  return (logProbabilities) => {
    const limit = fraction * computeEntropy(logProbabilities);
    let sum = 0;
    return (value, rank) => {
      sum -= Math.exp(value) * value;
      return rank === 0 || sum <= limit;
    };
  };
}

/** Locally typical sampling: the tokens whose −log p is nearest the entropy, until their probability reaches `mass`. */
function createTypicalFilter(mass: number): Filter {
  return (logProbabilities) => {
    const entropy = computeEntropy(logProbabilities);
    const getDistance = (value: number): number => Math.abs(value + entropy);
    const nearestFirst = logProbabilities.toSorted((a, b) => getDistance(a) - getDistance(b));
    const maxDistance = getDistance(findMassBoundary(nearestFirst, mass));
    return (value) => getDistance(value) <= maxDistance;
  };
}

/** The entry at which the cumulative probability reaches `mass`. */
function findMassBoundary(logProbabilities: readonly number[], mass: number): number {
  let sum = 0;
  for (const value of logProbabilities) {
    sum += Math.exp(value);
    if (sum >= mass) return value;
  }
  return logProbabilities[logProbabilities.length - 1];
}
