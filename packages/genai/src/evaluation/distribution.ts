import { GenerationError } from "../generation/generation-error.js";

/** A softmax, as its logits: log p[id] = logits[id] − logSum. All sums are in float64. */
export interface Distribution {
  readonly logits: Float32Array;
  readonly logSum: number;
  /** The most probable id, or the first of several. */
  readonly topId: number;
}

export function createDistribution(logits: Float32Array): Distribution {
  let topId = 0;
  for (let id = 1; id < logits.length; id++) if (logits[id] > logits[topId]) topId = id;
  const max = logits[topId];
  let sum = 0;
  for (let id = 0; id < logits.length; id++) sum += Math.exp(logits[id] - max);
  if (Number.isNaN(sum)) {
    throw new GenerationError("invalid-logits", { problem: "A logit is NaN or +Infinity." });
  }
  return { logits, logSum: max + Math.log(sum), topId };
}

/** KL(p ‖ q) = Σ p · (log p − log q), in nats. */
export function computeKlDivergence(p: Distribution, q: Distribution): number {
  if (p === q) return 0;
  const offset = q.logSum - p.logSum;
  let sum = 0;
  for (let id = 0; id < p.logits.length; id++) {
    const probability = Math.exp(p.logits[id] - p.logSum);
    if (probability > 0) sum += probability * (p.logits[id] - q.logits[id] + offset);
  }
  return sum;
}
