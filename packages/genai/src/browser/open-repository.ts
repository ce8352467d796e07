import { parseHubName } from "../download/hub-name.js";
import type { NetworkOptions, RequestOptions } from "../download/request.js";
import type { ModelFolder, RepositoryOptions } from "../files/model-folder.js";
import { createNotifier } from "../files/notices.js";
import { LoadError } from "../load-error.js";
import { type BrowserHubOptions, createHubHost, type Host } from "./hosts.js";
import { getCacheStorage, ModelCache } from "./model-cache.js";
import { RemoteRepository } from "./remote-repository.js";

/**
 * A hub name `owner/name[/subfolder][@revision]` or its page's URL; the URL of a directory, absolute or starting with
 * `/`, `./` or `../`; files or a directory that the user selected; or any `ModelFolder`.
 */
export type BrowserSource =
  string | URL | FileList | readonly File[] | FileSystemDirectoryHandle | ModelFolder;

export interface BrowserSourceOptions extends RepositoryOptions {
  hub?: BrowserHubOptions;
  /** For the hub and for URLs alike. */
  network?: Pick<NetworkOptions, "fetch" | "timeoutMs" | "retryDelayMs">;
  /** Whether to read and fill the browser's storage. @default true */
  cache?: boolean;
}

/** Finds a model's files, and fetches none yet. The code for any source but the hub arrives by `import()`. */
export async function openRepository(
  source: BrowserSource,
  options: BrowserSourceOptions = {},
): Promise<ModelFolder> {
  if (typeof source === "string" || source instanceof URL) return openRemote(String(source), options);
  if (Symbol.iterator in Object(source)) {
    // Copied first, since clearing an input empties its FileList.
    const files = Array.from(source as ArrayLike<File>);
    return (await import("./local-repository.js")).openFileList(files);
  }
  if ("getFileHandle" in Object(source))
    return (await import("./local-repository.js")).openDirectoryHandle(source as FileSystemDirectoryHandle);
  if ("open" in Object(source)) return source as ModelFolder;
  throw createInvalidSourceError(String(source));
}

/** With `serverError`, the reason why a load from the server failed, only the cached copy is used. */
export async function openRemote(
  source: string,
  options: BrowserSourceOptions,
  serverError?: LoadError,
): Promise<RemoteRepository> {
  const closeController = new AbortController();
  const signal = AbortSignal.any([closeController.signal, ...(options.signal ? [options.signal] : [])]);
  const onNotice = createNotifier(options);
  const host = await resolveHost(source.trim(), options.hub ?? {}, { ...options.network, signal, onNotice });
  // A signature in the query changes from one visit to the next, so the query is not part of the name.
  const query = host.name.endsWith("/") ? new URL(host.getFileUrl("")).search : "";
  return new RemoteRepository(host, {
    cache: new ModelCache(host.name, options.cache === false ? undefined : getCacheStorage(), query),
    serverError,
    onProgress: options.onProgress,
    onNotice: options.cache === false ? undefined : onNotice,
    signal: options.signal,
    onClose: () => closeController.abort(),
  });
}

async function resolveHost(source: string, hub: BrowserHubOptions, network: RequestOptions): Promise<Host> {
  const name = parseHubName(source);
  // A directory under `resolve` is a directory URL like any other, and is cached under that URL.
  if (name && (name.variant || !/^https?:.*\/resolve\//.test(source)))
    return createHubHost(name, hub, network);
  const base = /^\.{0,2}\//.test(source)
    ? (globalThis.document?.baseURI ?? globalThis.location?.href)
    : undefined;
  const url = URL.canParse(source, base) ? new URL(source, base) : undefined;
  if (url?.protocol !== "https:" && url?.protocol !== "http:") throw createInvalidSourceError(source);
  return (await import("./url-host.js")).createUrlHost(url, network);
}

function createInvalidSourceError(source: string): LoadError {
  return new LoadError("model-not-found", {
    problem: `"${source}" is neither a Hugging Face name nor the URL of a directory.`,
    hint: "Pass a name such as HuggingFaceTB/SmolLM2-135M-Instruct, a URL such as /models/phi/, or a directory's files.",
  });
}
