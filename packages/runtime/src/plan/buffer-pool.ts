import { roundUp } from "@longspan/kernels-webgpu";
import type { Gpu } from "../gpu/gpu.js";
import type { Allocation } from "../tensor/memory.js";

/** Buffers for temporaries. Plans run one after another, so all the plans of a model share them. */
export class BufferPool {
  readonly #bySize = new Map<number, GPUBuffer[]>();
  readonly #referenceCounts = new Map<GPUBuffer, number>();

  constructor(readonly gpu: Gpu) {}

  /** Assigns buffers to temporaries, which share one if their lifetimes do not overlap. Adds them to `acquired`. */
  assign(temporaries: Iterable<Allocation>, acquired: GPUBuffer[]): void {
    const busyUntil = new Map<GPUBuffer, number>();
    for (const allocation of [...temporaries].sort((a, b) => a.firstUse - b.firstUse)) {
      const size = Math.min(
        getSizeClass(allocation.byteLength),
        Math.max(allocation.byteLength, this.gpu.device.limits.maxBufferSize),
      );
      const buffers = this.#bySize.get(size) ?? [];
      this.#bySize.set(size, buffers);
      let buffer = buffers.find((candidate) => (busyUntil.get(candidate) ?? -Infinity) < allocation.firstUse);
      if (!buffer) {
        buffer = this.gpu.createBuffer("temporary", size);
        buffers.push(buffer);
      }
      if (!busyUntil.has(buffer)) {
        acquired.push(buffer);
        this.#referenceCounts.set(buffer, (this.#referenceCounts.get(buffer) ?? 0) + 1);
      }
      busyUntil.set(buffer, allocation.lastUse);
      allocation.buffer = buffer;
    }
  }

  /** Frees those of a plan's buffers that no other plan holds. */
  release(acquired: readonly GPUBuffer[]): void {
    for (const buffer of acquired) {
      const referenceCount = (this.#referenceCounts.get(buffer) ?? 0) - 1;
      this.#referenceCounts.set(buffer, referenceCount);
      if (referenceCount > 0) continue;
      this.#referenceCounts.delete(buffer);
      const buffers = this.#bySize.get(buffer.size) ?? [];
      buffers.splice(buffers.indexOf(buffer), 1);
      this.gpu.release(buffer);
    }
  }
}

/** Powers of two, so that plans for other lengths can share; past 16 MiB, multiples of that. */
function getSizeClass(bytes: number): number {
  return Math.min(2 ** Math.ceil(Math.log2(Math.max(bytes, 256))), roundUp(bytes, 2 ** 24));
}
