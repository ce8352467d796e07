import type { CacheVariant, Engine } from "@longspan/runtime";
import {
  type CacheStrategy,
  createSingleCacheStrategy,
  getInitialCapacity,
  type RequestLengths,
} from "./cache-strategy.js";

export const LONG_ROPE_POLICIES = ["exact", "long", "recompute"] as const;

/**
 * A LongRoPE model rotates every position with other factors once the sequence length passes a threshold,
 * `original_max_position_embeddings`.
 * - `exact`: switches at the threshold, and prefills a second cache in slices before it.
 * - `long`: uses the long factors from the start. It costs nothing, but changes the output below the threshold.
 * - `recompute`: switches at the threshold, and prefills the second cache in one step.
 */
export type LongRopePolicy = (typeof LONG_ROPE_POLICIES)[number];

interface LongRopeOptions {
  readonly longRope?: LongRopePolicy;
  /** The positions that `exact` adds to the long cache with each token. */
  readonly longRopeSlice?: number;
}

/** The strategy of one request: LongRoPE's if the model has two sets of factors, else a single cache. */
export function createCacheStrategy(
  { longRopeThreshold: threshold, sliceSize }: Engine,
  lengths: RequestLengths,
  { longRope: policy = "exact", longRopeSlice = sliceSize }: LongRopeOptions = {},
): CacheStrategy {
  if (threshold === undefined) return createSingleCacheStrategy(lengths);
  const { firstLength, lastLength } = lengths;
  const firstLongLength = policy === "long" ? 0 : threshold + 1;
  const getVariant = (length: number): CacheVariant => (length >= firstLongLength ? "long" : "short");
  const variants = [...new Set([getVariant(firstLength), getVariant(lastLength)])];
  // Freeing a cache takes time too, so `exact` waits until the step at the threshold has left the queue.
  const releaseLength = firstLongLength + (policy === "exact" ? 3 : 0);

  // One slice per token completes the long cache at the threshold: as late as possible, so an early end wastes least.
  const countLongPositions = (length: number): number => {
    if (policy !== "exact" || variants.length === 1 || length > threshold) return 0;
    // The first slice also allocates the cache. If it is due soon, that is better done before the first token.
    const startsSoon = longRopeSlice * (threshold - firstLength) < 1.5 * threshold;
    return Math.max(startsSoon ? longRopeSlice : 0, threshold - longRopeSlice * (threshold - length));
  };

  return {
    variants,
    getVariant,
    getRetainedVariants: (length) => (length < releaseLength ? variants : ["long"]),
    getPrefillTarget: (length) => ({ variant: "long", positionCount: countLongPositions(length) }),
    getCapacity: (variant) =>
      getInitialCapacity(
        variant === "long" ? Math.max(firstLength, firstLongLength) : firstLength,
        lastLength,
      ),
  };
}
