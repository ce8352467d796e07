import { type Attempt, type RequestOptions, RetryableError, withRetries } from "./request.js";
import { createStatusError } from "./status.js";

/** Where a download is stored. Key it by the file's version, so that it always contains a prefix of the file. */
export interface PartialFile {
  /** The bytes stored so far, perhaps from an earlier run. */
  readonly size: number;
  append(chunk: Uint8Array): Promise<void>;
  clear(): Promise<void>;
  /** Whether the finished contents match their checksum, if one is known. */
  isIntact?(): boolean;
}

export interface DownloadOptions extends RequestOptions {
  /** The length that the file must have. */
  size?: number;
  onProgress?: (loaded: number) => void;
}

/** Fills `target` from `url`, resuming from `target.size`, also after a dropped connection. */
export async function download(url: string, target: PartialFile, options: DownloadOptions): Promise<void> {
  const { size, onProgress } = options;
  let maxDownloadedBytes = target.size;
  let isRestarted = false;

  async function discardAndRetry(reason: string): Promise<never> {
    // A server that keeps sending wrong bytes must not be retried forever.
    isRestarted = true;
    await target.clear();
    throw new RetryableError(reason);
  }

  async function fetchRemainingBytes(attempt: Attempt): Promise<void> {
    const headers: Record<string, string> = target.size > 0 ? { range: `bytes=${target.size}-` } : {};
    const response = await attempt.fetch(url, { headers });
    if (response.status === 416) await discardAndRetry(`the server's file ends before byte ${target.size}`);
    if (!response.ok) throw createStatusError(url, response);

    const { start, total } = parseContentRange(response);
    if (size !== undefined && total !== undefined && total !== size) {
      throw new RetryableError(`expected ${size} bytes, but the server offers ${total}`);
    }
    if (start === 0) await target.clear();
    if (start !== target.size) await discardAndRetry(`requested byte ${target.size}, but got byte ${start}`);

    for await (const chunk of attempt.readChunks(response)) {
      if (target.size + chunk.length > (size ?? Infinity))
        await discardAndRetry(`got more than the ${size} bytes expected`);
      await target.append(chunk);
      onProgress?.(target.size);
      if (target.size > maxDownloadedBytes && !isRestarted) attempt.resetFailureCount();
      maxDownloadedBytes = Math.max(maxDownloadedBytes, target.size);
    }
  }

  onProgress?.(target.size);
  await withRetries(url, options, async (attempt) => {
    if (target.size !== size) await fetchRemainingBytes(attempt);
    if (size !== undefined && target.size !== size) {
      throw new RetryableError(`expected ${size} bytes, but got ${target.size}`);
    }
    if (target.isIntact?.() === false) await discardAndRetry("the contents do not match their checksum");
  });
}

/** Where in the file the body starts, and the file's length if the response reports it. */
export function parseContentRange({ status, headers }: Response): { start: number; total?: number } {
  if (status === 206) {
    const [, start, total] = /(\d+)-\d+\/(\d+)?/.exec(headers.get("content-range") ?? "") ?? [];
    return { start: Number(start), total: total === undefined ? undefined : Number(total) };
  }
  return { start: 0, total: readContentLength(headers) };
}

/** The length of a body once decoded, if the headers give it. */
export function readContentLength(headers: Headers): number | undefined {
  const length = headers.get("content-length");
  return length === null || headers.has("content-encoding") ? undefined : Number(length);
}
