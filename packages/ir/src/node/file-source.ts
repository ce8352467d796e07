import { close as closeFile, closeSync, fstatSync, openSync, readSync, type Stats } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { ModelError } from "../errors.js";
import { type ByteSource, checkRange } from "../tensor/byte-source.js";
import { toReadError } from "./file-errors.js";

/** One system call reads less than 2 GiB. */
const MAX_READ_BYTES = 2 ** 30;

const liveSources = new Set<WeakRef<FileSource>>();
const finalizers = new FinalizationRegistry<() => void>((cleanUp) => cleanUp());

/** A file, read on demand. It is open only during a read, so there is nothing to close. */
export async function openFileSource(path: string): Promise<ByteSource> {
  try {
    const resolvedPath = await realpath(path);
    const stats = await stat(resolvedPath);
    if (!stats.isFile())
      throw new ModelError("read-failed", { file: path, problem: "This is not a regular file." });
    const source = new FileSource(path, resolvedPath, stats);
    const reference = new WeakRef(source);
    liveSources.add(reference);
    finalizers.register(source, createUnregisterCallback(reference));
    return source;
  } catch (error) {
    throw toReadError(error, path);
  }
}

/** Before a file is replaced or deleted: its sources hold it open until they are collected, and so stay readable. */
export async function retainSources(path: string): Promise<void> {
  const resolvedPath = await realpath(path).catch(() => undefined);
  for (const reference of liveSources) {
    const source = reference.deref();
    if (source && source.realPath === resolvedPath) source.retain();
  }
}

class FileSource implements ByteSource {
  readonly size: number;
  #retained: number | undefined;

  constructor(
    readonly path: string,
    readonly realPath: string,
    readonly stats: Stats,
  ) {
    this.size = stats.size;
  }

  /** Synchronous inside: a model is hundreds of small reads, and through the thread pool they take twice as long. */
  async read(offset: number, length: number, destination?: Uint8Array): Promise<Uint8Array> {
    checkRange(this.size, offset, length, this.path);
    const bytes = destination ?? new Uint8Array(length);
    let opened: number | undefined;
    try {
      if (this.#retained !== undefined) return this.#readFrom(this.#retained, offset, bytes);
      opened = openSync(this.realPath, "r");
      return this.#readFrom(opened, offset, bytes);
    } catch (error) {
      throw toReadError(error, this.path);
    } finally {
      if (opened !== undefined) closeSync(opened);
    }
  }

  retain(): void {
    if (this.#retained !== undefined) return;
    this.#retained = openSync(this.realPath, "r");
    finalizers.register(this, createCloseCallback(this.#retained));
  }

  #readFrom(descriptor: number, offset: number, bytes: Uint8Array): Uint8Array {
    const { size, mtimeMs } = fstatSync(descriptor);
    if (size !== this.size || mtimeMs !== this.stats.mtimeMs) throw this.#createChangedError();
    for (let done = 0; done < bytes.length; ) {
      const chunk = bytes.subarray(done, done + MAX_READ_BYTES);
      const bytesRead = readSync(descriptor, chunk, 0, chunk.length, offset + done);
      if (bytesRead === 0) throw this.#createChangedError();
      done += bytesRead;
    }
    return bytes;
  }

  #createChangedError(): ModelError {
    return new ModelError("read-failed", {
      file: this.path,
      problem: "The file changed after it was opened.",
      hint: "Load the model again.",
    });
  }
}

// The finalizers are created outside the class, so that they do not capture the source and keep it alive.
function createUnregisterCallback(reference: WeakRef<FileSource>): () => void {
  return () => liveSources.delete(reference);
}

function createCloseCallback(descriptor: number): () => void {
  return () => closeFile(descriptor, () => {});
}
