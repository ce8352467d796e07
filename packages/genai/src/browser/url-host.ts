import { encodeUrlPath } from "../download/hub-name.js";
import type { RequestOptions } from "../download/request.js";
import { CONFIG_FILES } from "../files/model-folder.js";
import { LoadError } from "../load-error.js";
import type { Host } from "./hosts.js";
import { fetchFileMetadata } from "./remote-file.js";

/** The timeout after which the cached model is used without the server. */
const PROBE_TIMEOUT_MS = 3000;
/** A file that no model has. Its status shows how a server responds for a missing file. */
const MISSING_FILE = "longspan-missing-file";

const URL_HINTS = {
  accessDenied: "Check the file's permissions, and any signature in the URL's query.",
  downloadFailed:
    "Check the URL and that its server is running. Another origin must send Access-Control-Allow-Origin (CORS), on a 404 too.",
};

/** The files may change under their URLs, so each load revalidates them unless the server cannot be reached. */
export function createUrlHost(directoryUrl: URL, options: RequestOptions): Host {
  const name = directoryUrl.origin + directoryUrl.pathname.replace(/\/?$/, "/");
  const network = { ...options, hints: URL_HINTS };
  /** Set by the first file that is denied. */
  let deniesMissingFiles: Promise<boolean> | undefined;
  const host: Host = {
    name,
    network,
    async resolveManifest(last, fallback) {
      if (last) await fallback.tryRequest(probeServer);
      return last && fallback.error ? last : { files: new Map() };
    },
    getFileUrl: (path) => name + encodeUrlPath(path) + directoryUrl.search,
    async fetchMetadata(path, _, requestOptions = network) {
      try {
        return await fetchFileMetadata(host.getFileUrl(path), requestOptions);
      } catch (error) {
        if (!isAccessDenied(error)) throw error;
        // An object store returns 403 for a file that it lacks. On any other server, a denied file exists.
        deniesMissingFiles ??= fetchFileMetadata(host.getFileUrl(MISSING_FILE), requestOptions).then(
          () => false,
          isAccessDenied,
        );
        if (await deniesMissingFiles) return undefined;
        throw error;
      }
    },
    notFound: (description) =>
      new LoadError(deniesMissingFiles ? "access-denied" : "model-not-found", {
        where: name,
        problem: `The server ${deniesMissingFiles ? "denies access to, or lacks," : "has no"} ${description}.`,
        hint: "Pass the URL of the directory that contains the model's config.",
      }),
  };

  function probeServer(requestOptions: RequestOptions): Promise<unknown> {
    return host.fetchMetadata(CONFIG_FILES[0], undefined, { ...requestOptions, timeoutMs: PROBE_TIMEOUT_MS });
  }

  return host;
}

function isAccessDenied(error: unknown): boolean {
  return error instanceof LoadError && error.code === "access-denied";
}
