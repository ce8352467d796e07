import { KernelError } from "../core/error.js";
import { getFloatBytes } from "../core/floats.js";
import type { Kernels } from "../core/kernels.js";
import { ceilDiv, roundUp } from "../core/math.js";
import type { Program } from "../core/program.js";
import { getValuesPerChunk } from "./format.js";
import {
  getShardRanges,
  type ShardRange,
  type WeightLayout,
  type WeightOperand,
  type WeightSection,
} from "./layout.js";
import { computeRowScales } from "./row-scales.js";

/** Gives `length` bytes of a source tensor from `offset` on. */
export type ReadBytes = (offset: number, length: number) => Uint8Array | Promise<Uint8Array>;

/** One source tensor of a weight, as its file holds it. */
export interface WeightSegment {
  readonly rows: number;
  readonly data: ReadBytes;
  readonly scales?: ReadBytes;
  readonly zeroPoints?: ReadBytes;
  /** A dense segment that is stored as [columns, rows], like the second input of ONNX's MatMul. */
  readonly transposed?: boolean;
}

export type WeightBuffers = Readonly<Record<WeightOperand, GPUBuffer>>;

const READ_CHUNK_BYTES = 16 * 2 ** 20;
/** Small writes, submitted after this many bytes, let Dawn reuse its staging memory instead of mapping more. */
const WRITE_BYTES = 2 ** 20;
const STAGING_USAGE = 0x80 | 0x8; // STORAGE and COPY_DST.

/**
 * Fills a weight's buffers from `segments`, which are stacked along the rows: for example Q, K and V, or gate and up.
 * It reads chunks of about 16 MiB, and waits for the queue after each 32 MiB, so host memory is bounded at any size.
 */
export async function uploadWeight(
  kernels: Kernels,
  layout: WeightLayout,
  buffers: WeightBuffers,
  segments: readonly WeightSegment[],
): Promise<void> {
  checkUpload(layout, buffers, segments);
  const upload = new Upload(kernels, layout, buffers);
  let firstRow = 0;
  for (const segment of segments) {
    const ranges = getShardRanges(layout, firstRow, segment.rows);
    await (segment.transposed
      ? upload.uploadTransposed(segment, ranges)
      : upload.uploadRows(segment, ranges));
    firstRow += segment.rows;
  }
  upload.flush();
  if (layout.shards[0].slices.rowScales) upload.submit(computeRowScales(kernels.profile, layout));
}

class Upload {
  #queuedBytes = 0;
  #unsubmittedBytes = 0;
  readonly #chunkBytes: number;

  constructor(
    readonly kernels: Kernels,
    readonly layout: WeightLayout,
    readonly buffers: WeightBuffers,
  ) {
    this.#chunkBytes = Math.min(READ_CHUNK_BYTES, kernels.profile.maxBindingBytes);
  }

  async uploadRows(segment: WeightSegment, ranges: readonly ShardRange[]): Promise<void> {
    for (const section of this.layout.sections) {
      const chunkRows = ceilDiv(this.#chunkBytes, Math.max(section.rowBytes, section.sourceBits / 8));
      for (const { shard, segmentRow, shardRow, rows } of ranges) {
        for (let cursor = 0; cursor < rows; cursor += chunkRows) {
          const bytes = await readRows(
            segment,
            section,
            segmentRow + cursor,
            Math.min(chunkRows, rows - cursor),
          );
          const offset = (shard.slices[section.name]?.offset ?? 0) + (shardRow + cursor) * section.rowBytes;
          await this.#write(this.buffers[shard.operand], offset, bytes);
        }
      }
    }
  }

  /** A chunk is a range of columns, which is contiguous in the source. The device transposes it. */
  async uploadTransposed(segment: WeightSegment, ranges: readonly ShardRange[]): Promise<void> {
    const { device } = this.kernels;
    const { columns, format } = this.layout;
    if (format.kind !== "dense") {
      throw new KernelError("unsupported-option", "weight: only a dense segment can be transposed.");
    }
    const { transposeChunk } = await import("./transpose.js"); // No checkpoint stores a transposed weight.
    const columnAlignment = getValuesPerChunk(format);
    const columnBytes = segment.rows * getFloatBytes(format.type);
    const chunkColumns =
      columnAlignment * Math.max(1, Math.floor(this.#chunkBytes / (columnAlignment * columnBytes)));
    const size = roundUp(Math.min(chunkColumns, columns) * columnBytes, 4);
    const staging = device.createBuffer({ label: "weight staging", size, usage: STAGING_USAGE });
    try {
      for (let first = 0; first < columns; first += chunkColumns) {
        const count = Math.min(chunkColumns, columns - first);
        const bytes = await readExactly(segment.data, first * columnBytes, count * columnBytes);
        await this.#write(staging, 0, padBytes(bytes, roundUp(bytes.length, 4)));
        this.submit(transposeChunk(this.layout, ranges, { first, count, rows: segment.rows }), staging);
      }
    } finally {
      staging.destroy();
    }
  }

  submit(program: Program, staging?: GPUBuffer): void {
    const { device } = this.kernels;
    const bound = this.kernels.bind(
      { ...program, acceptedOperands: this.buffers },
      { ...this.buffers, staging },
    );
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    bound.record(pass);
    pass.end();
    device.queue.submit([encoder.finish()]);
    bound.dispose();
  }

  flush(): void {
    if (this.#unsubmittedBytes > 0) this.kernels.device.queue.submit([]);
    this.#unsubmittedBytes = 0;
  }

  async #write(buffer: GPUBuffer, offset: number, bytes: Uint8Array): Promise<void> {
    const { queue } = this.kernels.device;
    for (let cursor = 0; cursor < bytes.length; cursor += WRITE_BYTES) {
      const slice = bytes.subarray(cursor, cursor + WRITE_BYTES);
      queue.writeBuffer(buffer, offset + cursor, slice as Uint8Array<ArrayBuffer>);
      this.#unsubmittedBytes += slice.length;
      if (this.#unsubmittedBytes >= WRITE_BYTES) this.flush();
    }
    this.#queuedBytes += bytes.length;
    if (this.#queuedBytes < 2 * READ_CHUNK_BYTES) return;
    this.#queuedBytes = 0;
    await queue.onSubmittedWorkDone();
  }
}

function checkUpload(layout: WeightLayout, buffers: WeightBuffers, segments: readonly WeightSegment[]): void {
  const rows = segments.reduce((sum, segment) => sum + segment.rows, 0);
  if (rows !== layout.rows) {
    throw new KernelError(
      "invalid-argument",
      `weight: the segments have ${rows} rows, expected ${layout.rows}.`,
    );
  }
  for (const { operand, bytes } of layout.shards) {
    if ((buffers[operand]?.size ?? 0) < bytes) {
      throw new KernelError("invalid-argument", `weight: "${operand}" must be a buffer of ${bytes} bytes.`);
    }
  }
}

/** Rows of one section at the device's stride. Usual shapes have that stride already, and are not copied. */
async function readRows(
  segment: WeightSegment,
  section: WeightSection,
  first: number,
  rows: number,
): Promise<Uint8Array> {
  const { name, sourceBits, rowBytes } = section;
  const read = segment[name];
  if (!read) throw new KernelError("invalid-argument", `weight: a segment has no ${name}.`);
  const start = Math.floor((first * sourceBits) / 8);
  const source = await readExactly(read, start, ceilDiv((first + rows) * sourceBits, 8) - start);
  return sourceBits === 8 * rowBytes ? source : padRows(source, (first * sourceBits) % 8, section, rows);
}

/** Copies rows of `sourceBits`, the first at bit `firstBit` of `source`, to rows of `rowBytes`. */
function padRows(
  source: Uint8Array,
  firstBit: number,
  { sourceBits, rowBytes }: WeightSection,
  rows: number,
): Uint8Array {
  const target = new Uint8Array(rows * rowBytes);
  const length = Math.min(rowBytes, ceilDiv(sourceBits, 8));
  for (let row = 0; row < rows; row++) {
    const bit = firstBit + row * sourceBits;
    const from = Math.floor(bit / 8);
    const to = row * rowBytes;
    const shift = bit % 8;
    if (shift > 0) {
      for (let i = 0; i < length; i++)
        target[to + i] = (source[from + i] | (source[from + i + 1] << 8)) >> shift;
    } else if (length <= 64) {
      // A view costs more than copying the few bytes of a row of zero points.
      for (let i = 0; i < length; i++) target[to + i] = source[from + i];
    } else {
      target.set(source.subarray(from, from + length), to);
    }
  }
  return target;
}

async function readExactly(read: ReadBytes, offset: number, length: number): Promise<Uint8Array> {
  const bytes = await read(offset, length);
  if (bytes.length !== length) {
    throw new KernelError(
      "invalid-argument",
      `weight: expected ${length} bytes of a segment address offset ${offset}, got ${bytes.length}.`,
    );
  }
  return bytes;
}

function padBytes(bytes: Uint8Array, length: number): Uint8Array {
  if (bytes.length === length) return bytes;
  const result = new Uint8Array(length);
  result.set(bytes);
  return result;
}
