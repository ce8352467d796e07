import { roundUp } from "@longspan/kernels-webgpu";
import type { CacheVariant } from "../engine.js";
import type { Executable } from "../plan/executable.js";
import type { AllocateOptions, CacheOwner } from "./cache.js";
import type { DecoderGraph } from "./decoder-graph.js";
import type { JobQueue } from "./job-queue.js";
import { getStateBytes, StateBuffers, sumStateBytes } from "./state-buffers.js";

const CAPACITY_STEP = 256;

/** Owns the state buffers of all the caches of one engine. */
export class StateAllocator implements CacheOwner {
  /** The maximum length of a cache that the graph and the device's `maxBufferSize` allow. */
  readonly maxLength: number;
  readonly #live = new Set<StateBuffers>();
  #allocationCount = 0;

  constructor(
    readonly executable: Executable,
    readonly decoder: DecoderGraph,
    readonly queue: JobQueue,
    readonly createHistory: CacheOwner["createHistory"],
  ) {
    const { maxBufferSize } = executable.gpu.device.limits;
    const limits = decoder.states
      .filter((state) => getStateBytes(state, decoder.maxLength) > maxBufferSize)
      .map((state) => Math.floor(maxBufferSize / (getStateBytes(state, 1024) / 1024)));
    this.maxLength = Math.min(decoder.maxLength, ...limits);
  }

  getMaxLength(variant: CacheVariant): number {
    return Math.min(this.maxLength, this.decoder.variants.get(variant) ?? this.maxLength);
  }

  /** Once no state grows any more, the capacity is the maximum, so that the buffers and the plans are final. */
  roundCapacity(length: number, variant: CacheVariant): number {
    const { states } = this.decoder;
    const [capacity, maxLength] = [roundUp(length, CAPACITY_STEP), this.getMaxLength(variant)];
    return sumStateBytes(states, capacity) < sumStateBytes(states, maxLength) ? capacity : maxLength;
  }

  async allocate(capacity: number, options: AllocateOptions): Promise<StateBuffers> {
    const { states = this.decoder.states, sequenceCount, copy } = options;
    this.queue.checkOpen();
    const { gpu } = this.executable;
    let buffers: StateBuffers | undefined;
    try {
      return await gpu.runChecked(() => {
        const key = `${this.#allocationCount++}`;
        buffers = new StateBuffers(gpu, states, capacity, key, sequenceCount);
        this.#live.add(buffers);
        this.executable.stateCount = this.#live.size;
        copy(buffers);
        return buffers;
      });
    } catch (error) {
      this.free(buffers);
      throw error;
    }
  }

  free(buffers: StateBuffers | undefined): void {
    if (!buffers) return;
    this.executable.unbindSequence(buffers.key);
    this.#live.delete(buffers);
    this.executable.stateCount = this.#live.size;
    buffers.dispose();
  }

  dispose(): void {
    for (const buffers of this.#live) this.free(buffers);
  }
}
