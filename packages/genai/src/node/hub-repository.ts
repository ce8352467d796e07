import { existsSync } from "node:fs";
import { type ByteSource, validateRelativePath } from "@longspan/ir";
import { toWriteError } from "@longspan/ir/node";
import { CacheFallback } from "../download/cache-fallback.js";
import { download } from "../download/download.js";
import { DownloadQueue } from "../download/download-queue.js";
import { getHubFileUrl, type HubName } from "../download/hub-name.js";
import type { RequestOptions } from "../download/request.js";
import { getOrCreate } from "../files/get-or-create.js";
import {
  CONFIG_FILES,
  createFileNotFoundError,
  type ModelFolder,
  type RepositoryOptions,
} from "../files/model-folder.js";
import { createNotifier } from "../files/notices.js";
import { LoadError } from "../load-error.js";
import { DiskRepository } from "./disk-repository.js";
import { HubCache } from "./hub-cache.js";
import { type HubOptions, type HubSettings, resolveHubSettings } from "./hub-environment.js";
import { fetchMetadata, type HubFile } from "./hub-metadata.js";
import { PartialBlob } from "./partial-blob.js";

const HINTS = {
  accessDenied:
    "Check the name. For a private or gated model, set HF_TOKEN to a token that has access to it.",
  downloadFailed: "Check the connection and HTTPS_PROXY, and try again; the download resumes.",
};

/** One commit of a model on the Hugging Face hub. Files are downloaded when first opened, into the shared cache. */
export class HubRepository implements ModelFolder {
  readonly name: string;
  readonly #model: HubName;
  readonly #settings: HubSettings;
  readonly #onProgress: RepositoryOptions["onProgress"];
  readonly #cache: HubCache;
  readonly #network: RequestOptions;
  readonly #queue = new DownloadQueue();
  readonly #closeController = new AbortController();
  readonly #metadata = new Map<string, Promise<HubFile | undefined>>();
  readonly #downloads = new Map<string, Promise<void>>();
  #commit: Promise<string> | undefined;
  /** Set if the load started with cached weights. Another program's cache does not record every absent file. */
  #fallback: CacheFallback | undefined;

  constructor(model: HubName, options: HubOptions & RepositoryOptions = {}) {
    this.name = `${model.repository}/${model.subfolder}`.slice(0, -1);
    this.#model = model;
    this.#settings = resolveHubSettings(options);
    this.#onProgress = options.onProgress;
    this.#cache = new HubCache(this.#settings.cacheDirectory, model.repository);
    const { token, fetch, timeoutMs, retryDelayMs } = this.#settings;
    this.#network = {
      fetch,
      timeoutMs,
      retryDelayMs,
      // Lengths and ranges must count the file's own bytes, not compressed ones.
      headers: { "accept-encoding": "identity" },
      credentials: { token },
      hints: HINTS,
      onNotice: createNotifier(options),
      signal: AbortSignal.any([this.#closeController.signal, ...(options.signal ? [options.signal] : [])]),
    };
  }

  async has(path: string): Promise<boolean> {
    const commit = await this.#getPinnedCommit();
    const isPresent = this.#findInCache(commit, path);
    if (isPresent !== undefined) return isPresent;
    const request = (network: RequestOptions): Promise<boolean> => this.#findOnHub(commit, path, network);
    return this.#fallback ? ((await this.#fallback.tryRequest(request)) ?? false) : request(this.#network);
  }

  async open(path: string): Promise<ByteSource> {
    const [commit, file] = [await this.#getPinnedCommit(), this.#getRepositoryPath(path)];
    if (!(this.#findInCache(commit, path) ?? (await this.#findOnHub(commit, path, this.#network)))) {
      if (this.#settings.offline) throw this.notFound(`"${path}"`);
      throw createFileNotFoundError(this, path);
    }
    if (!this.#cache.hasFile(commit, file))
      await getOrCreate(this.#downloads, file, () => this.#download(commit, path));
    return new DiskRepository(this.#cache.getSnapshotPath(commit)).open(file);
  }

  /** Stops the downloads, and waits until their partial files are left for the next load. */
  async close(): Promise<void> {
    this.#closeController.abort();
    await Promise.allSettled(this.#downloads.values());
  }

  notFound(description: string): LoadError {
    if (this.#fallback?.error) return this.#fallback.error;
    const where = `${this.name}@${this.#model.revision}`;
    if (!this.#settings.offline) {
      const hint =
        "Check the name and the revision. If you meant a directory on disk, there is none at that path.";
      return new LoadError("model-not-found", {
        where,
        problem: `Found no ${description} on the hub.`,
        hint,
      });
    }
    return new LoadError("not-cached", {
      where,
      problem: `Found no ${description} in ${this.#settings.cacheDirectory}, and offline mode is on.`,
      hint: "Load the model once with offline mode (HF_HUB_OFFLINE) off.",
    });
  }

  /** Whether the file exists, or undefined if that needs a request to the hub. */
  #findInCache(commit: string, path: string): boolean | undefined {
    const file = this.#getRepositoryPath(path);
    if (this.#cache.hasFile(commit, file)) return true;
    return this.#settings.offline || this.#cache.isKnownAbsent(commit, file) ? false : undefined;
  }

  async #findOnHub(commit: string, path: string, network: RequestOptions): Promise<boolean> {
    if (await this.#getMetadata(commit, path, network)) return true;
    await this.#cache.markAbsent(commit, this.#getRepositoryPath(path));
    return false;
  }

  #getRepositoryPath(path: string): string {
    return this.#model.subfolder + validateRelativePath(path);
  }

  /** Every file comes from one commit, even if the branch moves meanwhile. */
  #getPinnedCommit(): Promise<string> {
    this.#commit ??= this.#findCommit();
    return this.#commit;
  }

  async #findCommit(): Promise<string> {
    const { revision } = this.#model;
    const { offline, update } = this.#settings;
    const cached = this.#cache.readCommit(revision);
    if (cached && existsSync(this.#cache.getSnapshotPath(cached)) && (offline || !update)) {
      if (this.#cache.hasWeights(cached, this.#model.subfolder))
        this.#fallback = new CacheFallback(this.name, this.#network);
      return cached;
    }
    for (const path of offline ? [] : CONFIG_FILES) {
      const metadata = await this.#getMetadata(revision, path);
      if (!metadata) continue;
      await this.#wrapWriteErrors(() => this.#cache.setCommit(revision, metadata.commit));
      return metadata.commit;
    }
    throw this.notFound(CONFIG_FILES.join(" or "));
  }

  #getFileUrl(revision: string, path: string): string {
    return getHubFileUrl(this.#settings.endpoint, { ...this.#model, revision }, validateRelativePath(path));
  }

  #getMetadata(revision: string, path: string, network = this.#network): Promise<HubFile | undefined> {
    const url = this.#getFileUrl(revision, path);
    return getOrCreate(this.#metadata, url, () => fetchMetadata(url, network));
  }

  async #download(commit: string, path: string): Promise<void> {
    const { etag, size, sha256 } = (await this.#getMetadata(commit, path)) as HubFile;
    const onProgress = (loaded: number): void =>
      this.#onProgress?.({ stage: "download", file: path, loaded, total: size });
    const transfer = async (): Promise<void> => {
      if (!existsSync(this.#cache.getBlobPath(etag))) {
        const partial = await PartialBlob.open(this.#cache.getBlobPath(etag), sha256);
        try {
          await download(this.#getFileUrl(commit, path), partial, { ...this.#network, size, onProgress });
        } catch (error) {
          await partial.release();
          throw error;
        }
        await partial.commit();
      }
      await this.#cache.link(commit, this.#getRepositoryPath(path), etag);
    };
    await this.#queue.enqueue(size, () => this.#wrapWriteErrors(transfer));
  }

  /** Adds an error code to file system errors, such as a full disk. */
  async #wrapWriteErrors(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      throw toWriteError(error, this.#settings.cacheDirectory);
    }
  }
}
