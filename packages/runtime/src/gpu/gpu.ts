import { formatBytes } from "@longspan/ir";
import { type Dispatch, Kernels, profileOf, roundUp } from "@longspan/kernels-webgpu";
import { DeviceError } from "./device-error.js";
import { createBrowserTuningStore, TuningRecordFile, type TuningStore } from "./tuning-record.js";

// GPUBufferUsage and GPUMapMode are not globals in Node.
const [MAP_READ, COPY_SRC, COPY_DST, STORAGE] = [0x1, 0x4, 0x8, 0x80];
const SPARE_READBACK_BYTES = 2 ** 24;
/** Ranges of up to this many bytes in all share one readback buffer, and so one `mapAsync`. */
const SHARED_READBACK_BYTES = 2 ** 16;

export interface GpuOptions {
  /** The adapter's `info`. In Node the device's own copy lacks the subgroup matrices. */
  adapterInfo?: GPUAdapterInfo;
  /** Where tuning results are kept. @default the Cache API in a browser; `openGpu` in Node uses files */
  tuningStore?: TuningStore;
  /** Called by `dispose`, so that the device's owner can close it. */
  onDispose?: () => void;
  /** Wraps every wait for the device. */
  wrapWait?: <T>(pending: Promise<T>) => Promise<T>;
}

/** A device with its compiled kernels and memory accounting. Sessions and engines can share one. */
export class Gpu {
  /** Replaced if the self-check rejects an optional feature. */
  kernels: Kernels;
  readonly tuningRecord: TuningRecordFile;
  /** The bytes in buffers that have been created and not released. */
  liveBytes = 0;
  peakBytes = 0;
  /**
   * While set, it records each dispatch instead of `compute`.
   * @internal
   */
  recordDispatch: ((encoder: GPUCommandEncoder, dispatch: Dispatch) => void) | undefined;

  readonly #options: GpuOptions;
  readonly #buffers = new Set<GPUBuffer>();
  readonly #waiters = new Set<(error: DeviceError) => void>();
  #spareReadbacks: GPUBuffer[] = [];
  #failure: DeviceError | undefined;

  /** `dispose` leaves a device that you pass here open. */
  constructor(
    readonly device: GPUDevice,
    options: GpuOptions = {},
  ) {
    const { adapterInfo = device.adapterInfo, tuningStore = createBrowserTuningStore() } = options;
    this.kernels = new Kernels(device, profileOf(device, adapterInfo));
    this.tuningRecord = new TuningRecordFile(tuningStore, adapterInfo, this.kernels.profile);
    this.#options = options;
    void device.lost.then(({ message }) =>
      this.#fail(
        new DeviceError("device-lost", {
          problem: `The GPU device was lost: ${message}`,
          hint: "Load the model again, on a new device.",
        }),
      ),
    );
  }

  /** A zeroed storage buffer that can be copied to and from. */
  createBuffer(label: string, bytes: number): GPUBuffer {
    return this.#allocate(label, bytes, STORAGE | COPY_SRC | COPY_DST);
  }

  /** Destroys a buffer. Work that is already submitted can still use it. */
  release(buffer: GPUBuffer): void {
    if (this.#buffers.delete(buffer)) this.liveBytes -= buffer.size;
    buffer.destroy();
  }

  /** Queues a write of any length. */
  write(buffer: GPUBuffer, offset: number, data: ArrayBufferView): void {
    let bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    if (bytes.length % 4 !== 0) {
      const padded = new Uint8Array(roundUp(bytes.length, 4));
      padded.set(bytes);
      bytes = padded;
    }
    this.device.queue.writeBuffer(buffer, offset, bytes as Uint8Array<ArrayBuffer>);
  }

  /** Records dispatches as one compute pass. */
  compute(encoder: GPUCommandEncoder, ...lists: (readonly Dispatch[])[]): void {
    if (this.recordDispatch) {
      for (const dispatch of lists.flat()) this.recordDispatch(encoder, dispatch);
      return;
    }
    const pass = encoder.beginComputePass();
    for (const dispatches of lists) for (const dispatch of dispatches) dispatch.record(pass);
    pass.end();
  }

  /** Runs one workgroup of each kernel, because some drivers finish compiling only then. */
  warmUp(dispatches: readonly Dispatch[]): Promise<unknown> {
    const distinct = new Map(dispatches.map((dispatch) => [dispatch.pipeline, dispatch]));
    const warmUpDispatches = [...distinct.values()].map((dispatch) => ({
      ...dispatch,
      record: dispatch.warmUp,
    }));
    return this.runChecked(() => this.run((encoder) => this.compute(encoder, warmUpDispatches)));
  }

  /** Records commands and submits them. */
  submit(record: (encoder: GPUCommandEncoder) => void): void {
    const encoder = this.device.createCommandEncoder();
    record(encoder);
    this.device.queue.submit([encoder.finish()]);
  }

  /** Submits commands at once. Resolves when they are done, with the bytes that `ranges` then hold. */
  async run(
    record: (encoder: GPUCommandEncoder) => void,
    ranges: readonly Required<GPUBufferBinding>[] = [],
  ): Promise<Uint8Array<ArrayBuffer>[]> {
    const isSmall = getPackedSize(ranges) <= SHARED_READBACK_BYTES;
    const groups = isSmall && ranges.length > 0 ? [ranges] : ranges.map((range) => [range]);
    const readbacks = groups.map((group) => this.#acquireReadback(getPackedSize(group)));
    this.submit((encoder) => {
      record(encoder);
      groups.forEach((group, index) => {
        let start = 0;
        for (const { buffer, offset, size } of group) {
          encoder.copyBufferToBuffer(buffer, offset, readbacks[index], start, roundUp(size, 4));
          start += roundUp(size, 4);
        }
      });
    });
    if (groups.length === 1) return await this.#read(readbacks[0], groups[0]);
    if (groups.length === 0) await this.waitUntilIdle();
    return (await Promise.all(groups.map((group, index) => this.#read(readbacks[index], group)))).flat();
  }

  /** Frees the readback buffers that are kept for reuse, and those in use once they are read. */
  trim(): void {
    for (const buffer of this.#spareReadbacks.splice(0)) this.release(buffer);
    this.#spareReadbacks = [];
  }

  /** Resolves when the work submitted so far is done. */
  waitUntilIdle(): Promise<void> {
    return this.wait(this.device.queue.onSubmittedWorkDone());
  }

  /** Like `pending`, but rejects as soon as the device is lost or disposed. */
  wait<T>(pending: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#failure) reject(this.#failure);
      this.#waiters.add(reject);
      (this.#options.wrapWait?.(pending) ?? pending).then(
        (value) => {
          this.#waiters.delete(reject);
          resolve(value);
        },
        // A device loss is reported just after the calls that it fails.
        (error: unknown) =>
          setTimeout(() => {
            this.#waiters.delete(reject);
            reject(error);
          }),
      );
    });
  }

  /**
   * Runs `work` at once, and rejects if its synchronous calls raise a device error.
   * WebGPU reports errors asynchronously, and would otherwise return zeros.
   */
  async runChecked<T>(work: () => T | Promise<T>): Promise<T> {
    if (this.#failure) throw this.#failure;
    this.device.pushErrorScope("validation");
    this.device.pushErrorScope("out-of-memory");
    const result = (async () => work())();
    const requestedBytes = this.liveBytes;
    const scopes = Promise.all([this.device.popErrorScope(), this.device.popErrorScope()]);
    result.catch(() => {}); // Awaited below, after the scopes, whose errors name the cause.
    const [memoryError, validationError] = await this.wait(scopes);
    if (memoryError)
      throw createOutOfMemoryError(
        `GPU memory allocation failed at a total buffer size of ${formatBytes(requestedBytes)}.`,
      );
    if (validationError) throw new DeviceError("gpu-validation", { problem: validationError.message });
    return result;
  }

  /** Frees every buffer, and rejects the calls that are still waiting. */
  dispose(): void {
    this.#fail(new DeviceError("disposed", { problem: "The GPU was disposed." }));
    for (const buffer of this.#buffers) this.release(buffer);
    this.#options.onDispose?.();
  }

  #acquireReadback(bytes: number): GPUBuffer {
    const size = roundUp(Math.max(bytes, 1), 256);
    const index = this.#spareReadbacks.findLastIndex((buffer) => buffer.size === size);
    if (index < 0) return this.#allocate("readback", size, MAP_READ | COPY_DST);
    return this.#spareReadbacks.splice(index, 1)[0];
  }

  async #read(readback: GPUBuffer, ranges: readonly { size: number }[]): Promise<Uint8Array<ArrayBuffer>[]> {
    const size = Math.max(getPackedSize(ranges), 4);
    const spares = this.#spareReadbacks;
    try {
      await this.wait(readback.mapAsync(MAP_READ, 0, size));
    } catch (error) {
      this.release(readback);
      throw error;
    }
    const mapped = readback.getMappedRange(0, size);
    let start = 0;
    const copies = ranges.map((range) => {
      const copy = new Uint8Array(mapped.slice(start, start + range.size));
      start += roundUp(range.size, 4);
      return copy;
    });
    readback.unmap();
    if (spares === this.#spareReadbacks) spares.push(readback);
    else this.release(readback);
    while (spares.reduce((sum, buffer) => sum + buffer.size, 0) > SPARE_READBACK_BYTES) {
      this.release(spares.shift() as GPUBuffer);
    }
    return copies;
  }

  #allocate(label: string, bytes: number, usage: number): GPUBuffer {
    const size = roundUp(Math.max(bytes, 1), 16);
    const { maxBufferSize } = this.device.limits;
    if (size > maxBufferSize) {
      throw createOutOfMemoryError(
        `"${label}" needs ${formatBytes(size)}; the device's maxBufferSize is ${formatBytes(maxBufferSize)}.`,
      );
    }
    const buffer = this.device.createBuffer({ label, size, usage });
    this.#buffers.add(buffer);
    this.liveBytes += size;
    this.peakBytes = Math.max(this.peakBytes, this.liveBytes);
    return buffer;
  }

  #fail(error: DeviceError): void {
    this.#failure ??= error;
    for (const reject of this.#waiters) reject(this.#failure);
  }
}

/** The total size of these ranges, each aligned to 4 bytes. */
function getPackedSize(ranges: readonly { size: number }[]): number {
  return ranges.reduce((sum, { size }) => sum + roundUp(size, 4), 0);
}

function createOutOfMemoryError(problem: string): DeviceError {
  return new DeviceError("out-of-memory", {
    problem,
    hint: "Quantize the weights (q4), use a smaller model, or shorten the context or the batch.",
  });
}
