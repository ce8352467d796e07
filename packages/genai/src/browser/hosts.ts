import type { CacheFallback } from "../download/cache-fallback.js";
import { DEFAULT_ENDPOINT, getHubFileUrl, type HubName, sanitizeToken } from "../download/hub-name.js";
import type { RequestOptions } from "../download/request.js";
import { CONFIG_FILES } from "../files/model-folder.js";
import { LoadError } from "../load-error.js";
import type { Manifest } from "./model-cache.js";
import { fetchFileMetadata, type RemoteFile } from "./remote-file.js";

/** How a browser reaches the Hugging Face hub. */
export interface BrowserHubOptions {
  /** @default "https://huggingface.co" */
  endpoint?: string;
  /** For private and gated models. Sent to the endpoint's origin and nowhere else, and never stored. */
  token?: string;
  /** Fetch the branch's current commit. Otherwise a cached model is used with no request. @default false */
  update?: boolean;
}

/** A server of a model's files. */
export interface Host {
  /** Names the model in messages and in the cache. */
  readonly name: string;
  /** The graph to use, if the source named a file. */
  readonly variant?: string;
  readonly network: RequestOptions;
  /** The manifest that a load starts from, given that of the last successful load. */
  resolveManifest(last: Manifest | undefined, fallback: CacheFallback): Promise<Manifest>;
  getFileUrl(path: string, commit?: string): string;
  fetchMetadata(path: string, commit?: string, network?: RequestOptions): Promise<RemoteFile | undefined>;
  fetchSha256?(path: string, commit?: string): Promise<string | undefined>;
  notFound(description: string): LoadError;
}

const HUB_HINTS = {
  accessDenied: "Check the name. A private or gated model needs an access token in the hub.token option.",
  downloadFailed: "Check the connection and try again; the download resumes.",
};

/** Every file comes from one commit, even if the branch moves meanwhile. */
export function createHubHost(
  model: HubName,
  options: BrowserHubOptions,
  anonymousOptions: RequestOptions,
): Host {
  const { endpoint = DEFAULT_ENDPOINT, update } = options;
  const token = sanitizeToken(options.token);
  const mirror = endpoint === DEFAULT_ENDPOINT ? "" : endpoint.replace(/\/*$/, "/");
  const revision = model.revision === "main" ? "" : `@${model.revision}`;
  const network = { ...anonymousOptions, credentials: { token }, hints: HUB_HINTS };
  const host: Host = {
    name: mirror + `${model.repository}/${model.subfolder}`.slice(0, -1) + revision,
    variant: model.variant,
    network,
    async resolveManifest(last) {
      if (last && !update) return last;
      for (const path of CONFIG_FILES) {
        const config = await host.fetchMetadata(path);
        if (!config) continue;
        return last && config.commit && config.commit === last.commit
          ? last
          : { commit: config.commit, files: new Map() };
      }
      throw host.notFound(CONFIG_FILES.join(" or "));
    },
    getFileUrl: (path, commit = model.revision) =>
      getHubFileUrl(endpoint, { ...model, revision: commit }, path),
    async fetchMetadata(path, commit, requestOptions = network) {
      const file = await fetchFileMetadata(host.getFileUrl(path, commit), requestOptions);
      // A commit's files cannot change, whichever storage host serves them.
      return file && commit ? { ...file, validator: undefined } : file;
    },
    async fetchSha256(path, commit = model.revision) {
      const { fetchLfsHash } = await import("./hub-checksum.js");
      return fetchLfsHash(getHubFileUrl(endpoint, { ...model, revision: commit }, path, "raw"), network);
    },
    notFound: (description) =>
      new LoadError("model-not-found", {
        where: host.name,
        problem: `Found no ${description} on the hub.`,
        hint: 'Check the name and the revision. If you meant a directory on this site, start it with "./" or "/".',
      }),
  };
  return host;
}
