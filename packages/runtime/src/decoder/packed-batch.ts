import type { CacheOwner, GpuCache } from "./cache.js";
import type { DecoderGraph } from "./decoder-graph.js";
import { getStateBytes, type StateBuffers, sumStateBytes } from "./state-buffers.js";

// With a cache for each sequence, attention takes a dispatch for each. On a GPU with short contexts those dispatches
// are most of a step, so the caches of a stable batch move into shared buffers, [batch, heads, capacity, channels].

/** Packing holds both copies for a moment. Past this size the cache reads outweigh the dispatches anyway. */
const MAX_PACKED_BYTES = 2 ** 30;
/** Every member grows to the largest capacity, by at most this factor in all. */
const MAX_PADDING_FACTOR = 2;

/** Caches in shared buffers. Only a step of exactly these caches can use them; any other use unpacks them first. */
export class PackedBatch {
  constructor(
    readonly owner: CacheOwner,
    readonly members: readonly GpuCache[],
    readonly buffers: StateBuffers,
  ) {}

  /** Gives each live member its own buffers again. A member whose allocation fails is invalidated. */
  async unpack(): Promise<void> {
    for (const [index, cache] of this.members.entries()) {
      cache.batch = undefined;
      if (cache.failure) continue;
      try {
        cache.buffers = await this.owner.allocate(cache.positionCapacity, {
          copy: (target) => target.copyFrom(this.buffers, this.buffers.capacity, { sourceIndex: index }),
        });
      } catch (error) {
        cache.failure = error;
      }
    }
    this.owner.free(this.buffers);
  }
}

/** The caches must have their own buffers. If the device has no memory for the copy, they stay as they are. */
export async function packCaches(owner: CacheOwner, caches: readonly GpuCache[]): Promise<void> {
  const sources = caches.map(({ buffers }) => buffers as StateBuffers);
  const capacity = Math.max(...sources.map((source) => source.capacity));
  const copy = (target: StateBuffers): void => {
    for (const [targetIndex, source] of sources.entries())
      target.copyFrom(source, source.capacity, { targetIndex });
  };
  const buffers = await owner
    .allocate(capacity, { sequenceCount: caches.length, copy })
    .catch(() => undefined);
  if (!buffers) return;
  const batch = new PackedBatch(owner, caches, buffers);
  for (const cache of caches) {
    owner.free(cache.buffers);
    Object.assign(cache, {
      batch,
      buffers: undefined,
      positionCapacity: Math.max(cache.positionCapacity, capacity),
    });
  }
}

export function canPack(
  { states, lengths }: DecoderGraph,
  caches: readonly GpuCache[],
  maxBindingBytes: number,
): boolean {
  const otherStates = states.filter(({ isPackable }) => !isPackable);
  const readers = [...otherStates.map(({ input }) => input), ...lengths.values()].flatMap(
    ({ consumers }) => consumers,
  );
  const capacities = caches.map(({ positionCapacity }) => positionCapacity);
  const capacity = Math.max(...capacities);
  const packedBytes = caches.length * sumStateBytes(states, capacity);
  const separateBytes = capacities.reduce((sum, separate) => sum + sumStateBytes(states, separate), 0);
  return (
    readers.every(({ operator }) => operator === "com.microsoft.GroupQueryAttention") &&
    packedBytes <= Math.min(MAX_PADDING_FACTOR * separateBytes, MAX_PACKED_BYTES) &&
    states.every((state) => caches.length * getStateBytes(state, capacity) <= maxBindingBytes)
  );
}
