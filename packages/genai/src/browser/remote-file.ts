import { type ByteSource, concatBytes, createComputedSource } from "@longspan/ir";
import { readContentHash } from "../download/content-hash.js";
import {
  type DownloadOptions,
  download,
  type PartialFile,
  parseContentRange,
  readContentLength,
} from "../download/download.js";
import { type NetworkOptions, type RequestOptions, withRetries } from "../download/request.js";
import { createStatusError } from "../download/status.js";

/** Which contents a server has under some path. */
export interface FileVersion {
  /** The ETag or the date of the last change, and the length. Equal versions have equal bytes. */
  version: string;
  size?: number;
  /** The ETag or date alone, which every response that carries the contents must repeat. */
  validator?: string;
  hasRanges: boolean;
  /** The hub's hash of the contents, for a Git LFS file. */
  sha256?: string;
}

export interface RemoteFile extends FileVersion {
  /** The hub's commit. */
  commit?: string;
}

/** A file's metadata from a HEAD request, or undefined if the server has no such file. */
export function fetchFileMetadata(url: string, network: RequestOptions): Promise<RemoteFile | undefined> {
  return withRetries(url, network, async (attempt) => {
    // A range request disables compression, so that Content-Length is the file's size.
    const headers = { range: "bytes=0-" };
    const response = await attempt.fetch(url, { method: "HEAD", headers, cache: "no-store" });
    const isEmpty = response.status === 416;
    if (response.status === 404 || response.status === 410) return undefined;
    if (!response.ok && !isEmpty) throw createStatusError(url, response);
    // The host of a single-page app returns its page for every unknown path.
    if (response.ok && response.headers.get("content-type")?.startsWith("text/html")) return undefined;

    const size = isEmpty ? 0 : (parseContentRange(response).total ?? readContentLength(response.headers));
    const validator = readValidator(response);
    const commit = response.headers.get("x-repo-commit") ?? undefined;
    const hasRanges = response.status === 206 || response.headers.get("accept-ranges") === "bytes";
    // With no validator, nothing says that an earlier download is still current.
    return {
      version: `${validator ?? crypto.randomUUID()} ${size ?? "?"}`,
      size,
      validator,
      hasRanges,
      commit,
      sha256: readContentHash(response.headers),
    };
  });
}

/** Fills `target` with the file. */
export function downloadFile(
  url: string,
  file: FileVersion,
  target: PartialFile,
  options: DownloadOptions,
): Promise<void> {
  const fetch: typeof globalThis.fetch = async (_, init) => {
    const response = await fetchVersion(url, file, options, init);
    if (!response.ok) return response;
    if (response.status !== 206) return new Response(response.body);
    return response.headers.has("content-range")
      ? response
      : toSuffixRangeResponse(response, Number(file.size));
  };
  return download(url, target, { ...options, size: file.size, fetch });
}

/** The file on the server: each read is a range request. */
export function createRemoteSource(url: string, file: FileVersion, network: RequestOptions): ByteSource {
  return createComputedSource(Number(file.size), async (offset, length) => {
    const chunks: Uint8Array[] = [];
    const target: PartialFile & { size: number } = {
      size: 0,
      async append(chunk) {
        chunks.push(chunk);
        target.size += chunk.length;
      },
      async clear() {
        chunks.length = target.size = 0;
      },
    };
    // To `download`, the range is an entire file.
    const fetch: typeof globalThis.fetch = async (_, init) => {
      const headers = { ...init?.headers, range: `bytes=${offset + target.size}-${offset + length - 1}` };
      const response = await fetchVersion(url, file, network, { ...init, headers });
      return response.ok ? toSuffixRangeResponse(response, length) : response;
    };
    await download(url, target, { ...network, size: length, fetch });
    return concatBytes(chunks);
  });
}

/** Throws if the response has any other version. */
async function fetchVersion(
  url: string,
  { validator }: FileVersion,
  { fetch = globalThis.fetch }: NetworkOptions,
  init: RequestInit | undefined,
): Promise<Response> {
  // The HTTP cache would store the weights a second time.
  const response = await fetch(url, { ...init, cache: "no-store" });
  if (response.ok && validator !== undefined && readValidator(response) !== validator) {
    throw new Error("the file changed on the server while the model was loading");
  }
  return response;
}

/** Servers mark the ETag of a compressed body as weak, or add the encoding to it. */
function readValidator({ headers }: Response): string | undefined {
  const etag = headers.get("etag")?.replace(/^W\/|"/g, "");
  return etag?.replace(/[-+;](gzip|br|zstd|df)$/, "") ?? headers.get("last-modified") ?? undefined;
}

/**
 * The body as the last bytes of `size`. Another origin hides Content-Range unless it chooses to expose it, so the body is
 * located by its length, and `download` rejects it if that is not the requested offset. Content-Encoding is hidden
 * too, which is why an entire file's body is passed on without its length.
 */
function toSuffixRangeResponse({ body, headers }: Response, size: number): Response {
  const start = size - Number(readContentLength(headers));
  if (!(start >= 0)) throw new Error("the server did not send the requested range");
  return new Response(body, {
    status: 206,
    headers: { "content-range": `bytes ${start}-${size - 1}/${size}` },
  });
}
