import type { CacheVariant } from "@longspan/runtime";

/** Decides which caches one request needs, and when. A `length` counts the ids from which the next token is sampled. */
export interface CacheStrategy {
  /** The variants that the request may use, in order of use. */
  readonly variants: readonly CacheVariant[];
  /** The cache that the next token is sampled from. */
  getVariant(length: number): CacheVariant;
  /** The caches of other variants are freed. */
  getRetainedVariants(length: number): readonly CacheVariant[];
  /** Another cache that must hold `positionCount` positions before the next token is sampled. */
  getPrefillTarget?(length: number): { variant: CacheVariant; positionCount: number };
  /** The positions to allocate in a new cache. */
  getCapacity(variant: CacheVariant): number;
}

/** The lengths from which a request samples its first token, and its last at the latest. */
export interface RequestLengths {
  readonly firstLength: number;
  readonly lastLength: number;
}

/** A new cache has spare capacity of this fraction of its content, so that growth seldom delays a token. */
const HEADROOM = 1 / 4;

export function getInitialCapacity(filledLength: number, lastLength: number): number {
  return Math.min(lastLength, Math.ceil(filledLength * (1 + HEADROOM)));
}

/** For a model with one cache variant. */
export function createSingleCacheStrategy({ firstLength, lastLength }: RequestLengths): CacheStrategy {
  const variants = [undefined];
  return {
    variants,
    getVariant: () => undefined,
    getRetainedVariants: () => variants,
    getCapacity: () => getInitialCapacity(firstLength, lastLength),
  };
}
