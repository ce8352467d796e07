import { type ByteSource, getBitWidth, hostTensorFromBytes, readChunks, type Tensor } from "@longspan/ir";
import {
  type DeviceProfile,
  type ReadBytes,
  uploadWeight,
  type WeightLayout,
  type WeightSegment,
  weightLayout,
} from "@longspan/kernels-webgpu";
import type { Gpu } from "../gpu/gpu.js";
import {
  type BufferView,
  createBufferView,
  createDeviceTensor,
  type DeviceTensor,
} from "../tensor/memory.js";
import { encodeTensor, getStoredByteLength, type StorageType } from "../tensor/storage.js";
import { countRows, type MatrixStack } from "./matrix.js";

export interface UploadOptions {
  /** Called as weights go to the device. */
  onProgress?: (progress: { loaded: number; total: number }) => void;
  signal?: AbortSignal;
}

export interface PackedWeight {
  readonly layout: WeightLayout;
  /** Its buffers, by the names that `linear` and `gatherRows` know them by. */
  readonly operands: Readonly<Record<string, BufferView>>;
}

/**
 * The constants of one model on the device, each stored once however many nodes and plans use it.
 * Requesting one allocates it at once; `upload` fills it.
 */
export class DeviceWeights {
  readonly #sourceIds = new Map<ByteSource | undefined, number>();
  readonly #tensors = new Map<string, DeviceTensor>();
  readonly #stacks = new Map<string, PackedWeight>();
  readonly #buffers: GPUBuffer[] = [];
  readonly #progress = { loaded: 0, total: 0 };
  readonly #pending: (() => Promise<void>)[] = [];
  #queuedBytes = 0;
  /** Each chunk is written before the next is read, so all can share this. New memory would double the time. */
  #readBuffer = new Uint8Array();
  #uploads: Promise<void> = Promise.resolve();

  constructor(
    readonly gpu: Gpu,
    readonly profile: DeviceProfile,
    /** Cleared once the model is loaded. */
    public options: UploadOptions,
  ) {}

  getOrCreateTensor(tensor: Tensor, storage: StorageType): DeviceTensor {
    const key = `${this.#getSourceId(tensor)} ${storage}`;
    const cached = this.#tensors.get(key);
    if (cached) return cached;
    const buffer = this.#allocate(getStoredByteLength(tensor, storage));
    this.#enqueue([tensor], async () => {
      let offset = 0;
      for await (const chunk of readChunks({ size: tensor.byteLength, read: this.#createReader(tensor) })) {
        const count = (8 * chunk.length) / getBitWidth(tensor.dtype);
        const bytes = encodeTensor(hostTensorFromBytes(tensor.dtype, [count], chunk), storage);
        this.gpu.write(buffer, offset, bytes);
        offset += bytes.length;
        await this.#limitQueue(bytes.length);
      }
    });
    const created = createDeviceTensor(tensor, storage, buffer);
    this.#tensors.set(key, created);
    return created;
  }

  /** Matrices in the layout of the `linear` and `gatherRows` kernels. */
  getOrCreatePacked(stack: MatrixStack): PackedWeight {
    const { matrices, gated = false } = stack;
    const [{ columns, format }] = matrices;
    const sources = matrices.map(({ data, scales, zeroPoints }) => [data, scales, zeroPoints]);
    const ids = sources.map((tensors, index) => [
      tensors.map((t) => this.#getSourceId(t)),
      matrices[index].transposed,
    ]);
    const key = JSON.stringify([ids, columns, format, gated]);
    const cached = this.#stacks.get(key);
    if (cached) return cached;

    const layout = weightLayout(this.profile, { rows: countRows(stack), columns, format, gated });
    const buffers = layout.shards.map(({ operand, bytes }) => [operand, this.#allocate(bytes)] as const);
    const segments = matrices.map(
      ({ rows, data, scales, zeroPoints, transposed }): WeightSegment => ({
        rows,
        transposed,
        data: this.#createReader(data),
        scales: scales && this.#createReader(scales),
        zeroPoints: zeroPoints && this.#createReader(zeroPoints),
      }),
    );
    this.#enqueue(sources.flat(), async () => {
      await uploadWeight(this.gpu.kernels, layout, Object.fromEntries(buffers), segments);
      await this.#limitQueue(buffers.reduce((sum, [, buffer]) => sum + buffer.size, 0));
    });
    const packed = {
      layout,
      operands: Object.fromEntries(buffers.map(([name, b]) => [name, createBufferView(b)])),
    };
    this.#stacks.set(key, packed);
    return packed;
  }

  listPacked(): PackedWeight[] {
    return [...this.#stacks.values()];
  }

  /** Puts everything requested so far on the device's queue. Once that has failed, it always does. */
  upload(): Promise<void> {
    for (const upload of this.#pending.splice(0)) this.#uploads = this.#uploads.then(upload);
    this.#uploads = this.#uploads.finally(() => {
      this.#readBuffer = new Uint8Array();
    });
    return this.#uploads;
  }

  dispose(): void {
    this.options = { signal: AbortSignal.abort() };
    for (const buffer of this.#buffers.splice(0)) this.gpu.release(buffer);
  }

  #getSourceId(tensor: Tensor | undefined): number {
    const id = this.#sourceIds.get(tensor?.source) ?? this.#sourceIds.size;
    this.#sourceIds.set(tensor?.source, id);
    return id;
  }

  #allocate(bytes: number): GPUBuffer {
    const buffer = this.gpu.createBuffer("weight", bytes);
    this.#buffers.push(buffer);
    // Zeroed now, its memory is mapped while the host plans and compiles, not at its first write.
    this.gpu.submit((encoder) => encoder.clearBuffer(buffer));
    return buffer;
  }

  #enqueue(tensors: readonly (Tensor | undefined)[], upload: () => Promise<void>): void {
    for (const tensor of tensors) this.#progress.total += tensor?.byteLength ?? 0;
    this.#pending.push(upload);
  }

  #createReader(tensor: Tensor): (...range: Parameters<ReadBytes>) => Promise<Uint8Array> {
    return async (offset, length) => {
      if (this.#readBuffer.length < length) this.#readBuffer = new Uint8Array(length);
      const bytes = await tensor.source.read(offset, length, this.#readBuffer.subarray(0, length));
      this.options.signal?.throwIfAborted();
      this.#progress.loaded = Math.min(this.#progress.loaded + length, this.#progress.total);
      this.options.onProgress?.({ ...this.#progress });
      return bytes;
    };
  }

  /** The queue keeps a host copy of what is written until the device has taken it. */
  async #limitQueue(bytes: number): Promise<void> {
    this.#queuedBytes += bytes;
    if (this.#queuedBytes < 2 ** 25) return;
    this.#queuedBytes = 0;
    await this.gpu.run(() => {});
  }
}
