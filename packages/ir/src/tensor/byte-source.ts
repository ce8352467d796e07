import { ModelError } from "../errors.js";

/** Bytes that are read on demand: memory, a Blob, a file, or a computation. */
export interface ByteSource {
  readonly size: number;
  /**
   * Exactly `length` bytes. They may be a view of shared memory, at any alignment: do not write to them.
   * A source may fill and return `destination`, which has that length, instead of allocating.
   */
  read(offset: number, length: number, destination?: Uint8Array): Promise<Uint8Array>;
  /** All the bytes, where they are already in memory. */
  readonly bytes?: Uint8Array;
}

/** The default chunk size of `readChunks`. */
export const CHUNK_BYTES = 16 * 2 ** 20;

/** Throws `truncated-file` unless the range is within `size` bytes. */
export function checkRange(size: number, offset: number, length: number, file?: string): void {
  const areIntegers = Number.isSafeInteger(offset) && Number.isSafeInteger(length);
  if (!areIntegers || offset < 0 || length < 0 || offset + length > size) {
    throw new ModelError("truncated-file", {
      file,
      problem: `Bytes ${offset} to ${offset + length} are needed, but there are ${size} bytes.`,
      hint: "The file may be truncated: download or copy it again.",
    });
  }
}

/** A source whose `read` is only ever called with a range inside it. */
export function createComputedSource(size: number, read: ByteSource["read"]): ByteSource {
  return {
    size,
    async read(offset, length, destination) {
      checkRange(size, offset, length);
      return read(offset, length, destination);
    },
  };
}

/** The bytes of any typed array, uncopied. */
export function viewAsBytes(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function createMemorySource(view: ArrayBufferView): ByteSource {
  const bytes = viewAsBytes(view);
  const source = createComputedSource(bytes.length, async (offset, length) =>
    bytes.subarray(offset, offset + length),
  );
  return { ...source, bytes };
}

export function createBlobSource(blob: Blob): ByteSource {
  return createComputedSource(
    blob.size,
    async (offset, length) => new Uint8Array(await blob.slice(offset, offset + length).arrayBuffer()),
  );
}

export function toByteSource(input: ByteSource | Uint8Array | ArrayBuffer | Blob): ByteSource {
  if (input instanceof ArrayBuffer) return createMemorySource(new Uint8Array(input));
  if (ArrayBuffer.isView(input)) return createMemorySource(input);
  return input instanceof Blob ? createBlobSource(input) : input;
}

export function sliceSource(source: ByteSource, start: number, size: number): ByteSource {
  checkRange(source.size, start, size);
  if (source.bytes) return createMemorySource(source.bytes.subarray(start, start + size));
  return createComputedSource(size, (offset, length, destination) =>
    source.read(start + offset, length, destination),
  );
}

/** The sources one after another. A read inside one of them is passed on uncopied. */
export function concatSources(sources: readonly ByteSource[]): ByteSource {
  const size = sources.reduce((sum, source) => sum + source.size, 0);
  return createComputedSource(size, async (offset, length) => {
    const chunks: Uint8Array[] = [];
    let start = 0;
    for (const source of sources) {
      const from = Math.max(offset - start, 0);
      const to = Math.min(offset + length - start, source.size);
      if (from < to) chunks.push(await source.read(from, to - from));
      start += source.size;
    }
    return concatBytes(chunks);
  });
}

/** A single chunk is returned uncopied. */
export function concatBytes(chunks: readonly Uint8Array[]): Uint8Array {
  if (chunks.length === 1) return chunks[0];
  const joined = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    joined.set(chunk, offset);
    offset += chunk.length;
  }
  return joined;
}

/** Reads the source sequentially, one chunk at a time. */
export async function* readChunks(source: ByteSource, chunkBytes = CHUNK_BYTES): AsyncGenerator<Uint8Array> {
  for (let offset = 0; offset < source.size; offset += chunkBytes) {
    yield await source.read(offset, Math.min(chunkBytes, source.size - offset));
  }
}
