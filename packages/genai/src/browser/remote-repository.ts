import { type ByteSource, concatSources, sliceSource, validateRelativePath } from "@longspan/ir";
import { CacheFallback } from "../download/cache-fallback.js";
import { DownloadQueue } from "../download/download-queue.js";
import type { RequestOptions } from "../download/request.js";
import { getOrCreate } from "../files/get-or-create.js";
import { createFileNotFoundError, type ModelFolder, type RepositoryOptions } from "../files/model-folder.js";
import type { LoadError } from "../load-error.js";
import type { Host } from "./hosts.js";
import type { Manifest, ModelCache } from "./model-cache.js";
import { createRemoteSource, downloadFile, type RemoteFile } from "./remote-file.js";
import { StoredFile } from "./stored-file.js";

export interface RemoteRepositoryOptions extends RepositoryOptions {
  cache: ModelCache;
  /** Aborts the signal of the host's requests. */
  onClose: () => void;
  /** Why a load from the server failed. If it is set, only the cached copy is used. */
  serverError?: LoadError;
}

/** A model on a server. Files are downloaded when first opened, into the browser's storage. */
export class RemoteRepository implements ModelFolder {
  readonly name: string;
  /** The graph to use, if the source named a file. */
  readonly variant: string | undefined;
  readonly #host: Host;
  readonly #options: RemoteRepositoryOptions;
  readonly #fallback: CacheFallback;
  readonly #queue = new DownloadQueue();
  readonly #metadata = new Map<string, Promise<RemoteFile | undefined>>();
  readonly #sources = new Map<string, Promise<ByteSource>>();
  #manifests: Promise<{ last?: Manifest; current: Manifest }> | undefined;

  constructor(host: Host, options: RemoteRepositoryOptions) {
    this.name = host.name;
    this.variant = host.variant;
    this.#host = host;
    this.#options = options;
    this.#fallback = new CacheFallback(host.name, host.network);
    this.#fallback.error = options.serverError;
  }

  async has(relativePath: string): Promise<boolean> {
    const path = validateRelativePath(relativePath);
    const { last, current } = await this.#loadManifests();
    if (current !== last || last.files.has(path)) return (await this.#getMetadata(path)) !== undefined;
    // The cached model has loaded without this file before.
    return (await this.#fallback.tryRequest((network) => this.#getMetadata(path, network))) !== undefined;
  }

  async open(relativePath: string): Promise<ByteSource> {
    const path = validateRelativePath(relativePath);
    return getOrCreate(this.#sources, path, () => this.#fetchFile(path));
  }

  notFound(description: string): LoadError {
    return this.#fallback.error ?? this.#host.notFound(description);
  }

  /** Whether the cache holds a complete model that this load did not use. */
  async hasUnusedCopy(): Promise<boolean> {
    const manifests = await this.#manifests?.catch(() => undefined);
    return manifests?.last !== undefined && manifests.last !== manifests.current;
  }

  /** Whether every file that was requested has arrived. */
  async isComplete(): Promise<boolean> {
    // Without the server, a file of unknown existence counts as absent.
    const metadataRequests = this.#fallback.error ? [] : this.#metadata.values();
    const results = await Promise.allSettled([...metadataRequests, ...this.#sources.values()]);
    return results.every(({ status }) => status === "fulfilled");
  }

  /** Records the requested files as the copy to use offline. Call it once they have loaded as a model. */
  async commitToCache(): Promise<void> {
    const { cache, serverError } = this.#options;
    if (serverError) this.#fallback.notify();
    if (await cache.commit((await this.#loadManifests()).current)) return;
    const message = `The browser's storage is full or blocked, so ${this.name} was not kept. The next load downloads it again.`;
    this.#options.onNotice?.({ code: "not-cached", message });
  }

  /** Stops the downloads, and waits until what has arrived is stored for the next load. */
  async close(): Promise<void> {
    this.#options.onClose();
    await Promise.allSettled(this.#sources.values());
    this.#options.cache.close();
  }

  #loadManifests(): Promise<{ last?: Manifest; current: Manifest }> {
    this.#manifests ??= this.#options.cache
      .readManifest()
      .then(async (last) => ({ last, current: await this.#host.resolveManifest(last, this.#fallback) }));
    return this.#manifests;
  }

  #getMetadata(path: string, network?: RequestOptions): Promise<RemoteFile | undefined> {
    return getOrCreate(this.#metadata, path, async () => {
      const { last, current } = await this.#loadManifests();
      if (current.files.has(path)) return current.files.get(path) ?? undefined;
      const metadata = await this.#host.fetchMetadata(path, current.commit, network);
      const known = last?.files.get(path);
      // A server need not report the length or the hash, but an earlier download does.
      const isKnown = metadata && known?.version === metadata.version;
      const file = isKnown
        ? { ...metadata, size: known.size, sha256: metadata.sha256 ?? known.sha256 }
        : metadata;
      current.files.set(path, file ?? null);
      return file;
    });
  }

  async #fetchFile(path: string): Promise<ByteSource> {
    const file = await this.#getMetadata(path);
    if (!file) throw createFileNotFoundError(this, path);
    const { last, current } = await this.#loadManifests();
    const { cache, signal, onProgress } = this.#options;
    const { network } = this.#host;
    const url = this.#host.getFileUrl(path, current.commit);
    const openRemote = (): ByteSource => createRemoteSource(url, file, { ...network, signal });
    const wasLoaded = last?.files.get(path)?.version === file.version;
    if (!wasLoaded) {
      // Files that are opened together all report their size before any reports a byte, so the total does not grow.
      onProgress?.({ stage: "download", file: path, loaded: 0, total: file.size });
      await Promise.allSettled(this.#metadata.values());
    }

    const completeDownload = async (): Promise<StoredFile> => {
      network.signal?.throwIfAborted();
      const stored = await StoredFile.open(cache, path, file.version);
      if (wasLoaded && stored.size === file.size && !(file.sha256 && stored.hasUncheckedChunk)) return stored;
      // Only the hub's own response has a commit, and it would have given the hash.
      if (!file.commit) file.sha256 ??= await this.#host.fetchSha256?.(path, current.commit);
      if (file.sha256) await stored.expectSha256(file.sha256, openRemote());
      await this.#download(url, path, file, stored);
      return stored;
    };
    const stored = await this.#queue.enqueue(file.size, () =>
      cache.runExclusive(path, network.signal, completeDownload),
    );
    file.size ??= stored.size;
    const remote = openRemote();
    return concatSources([
      stored.createSource(remote),
      sliceSource(remote, stored.size, file.size - stored.size),
    ]);
  }

  /** Stops early if storage is full and the rest can be read from the server, so that memory stays bounded. */
  async #download(url: string, path: string, file: RemoteFile, stored: StoredFile): Promise<void> {
    const overflow = new Error("Storage is full.");
    const onProgress = (loaded: number): void => {
      this.#options.onProgress?.({ stage: "download", file: path, loaded, total: file.size });
      if (stored.hasOverflowed && file.hasRanges && file.size) throw overflow;
    };
    try {
      await downloadFile(url, file, stored, { ...this.#host.network, onProgress });
    } catch (error) {
      if (error !== overflow) throw error;
    } finally {
      await stored.flush();
    }
  }
}
