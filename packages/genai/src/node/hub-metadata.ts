import { readContentHash, readEtag } from "../download/content-hash.js";
import { readContentLength } from "../download/download.js";
import { type RequestOptions, withRetries } from "../download/request.js";
import { createStatusError, describeStatus } from "../download/status.js";
import { LoadError } from "../load-error.js";
import { COMMIT_PATTERN } from "./hub-cache.js";

/** A file's metadata, from a HEAD request. */
export interface HubFile {
  commit: string;
  /** Names the contents. Safe as a file name. */
  etag: string;
  size: number | undefined;
  sha256: string | undefined;
}

const MAX_REDIRECTS = 5;

/**
 * Undefined if there is no such file. The hub puts the metadata on its own response, even when that redirects to a
 * storage host, so that redirect is not followed. Those of a renamed repository, and of a mirror to the hub, are.
 */
export function fetchMetadata(url: string, options: RequestOptions): Promise<HubFile | undefined> {
  return withRetries(url, options, async (attempt) => {
    let currentUrl = new URL(url);
    for (let redirectCount = 0; ; redirectCount++) {
      const response = await attempt.fetch(currentUrl.href, { method: "HEAD", redirect: "manual" });
      if (response.status === 404) return checkEntryNotFound(url, response);
      if (response.status >= 400 || redirectCount === MAX_REDIRECTS) throw createStatusError(url, response);
      const location = response.ok ? null : response.headers.get("location");
      const next = location === null ? undefined : new URL(location, currentUrl);
      const { headers } = response;
      const hasMetadata = headers.has("x-repo-commit") && readEtag(headers) !== "";
      if (!next || headers.has("x-linked-size") || (hasMetadata && next.origin !== currentUrl.origin))
        return readHeaders(url, response);
      currentUrl = next;
    }
  });
}

/** A file's absence is cached, so a 404 for the repository or the revision throws instead. */
function checkEntryNotFound(url: string, response: Response): undefined {
  const code = response.headers.get("x-error-code");
  if (code === null || code === "EntryNotFound") return undefined;
  throw new LoadError("model-not-found", {
    problem: `${url} responded with ${code}, ${describeStatus(response)}.`,
    hint: "Check the name, the revision and HF_TOKEN. If the cached commit was deleted, update the model.",
  });
}

function readHeaders(url: string, { headers, ok }: Response): HubFile {
  const commit = headers.get("x-repo-commit") ?? "";
  const etag = readEtag(headers);
  if (!COMMIT_PATTERN.test(commit) || !/^[\w-]{1,128}$/.test(etag)) {
    throw new LoadError("download-failed", {
      problem: `${url} did not respond as the Hugging Face hub does: X-Repo-Commit or ETag is missing or malformed.`,
      hint: "Check HF_ENDPOINT, and any proxy or sign-in page on this network.",
    });
  }
  const linkedSize = headers.get("x-linked-size");
  const directSize = ok ? readContentLength(headers) : undefined;
  const size = linkedSize === null ? directSize : Number(linkedSize);
  return { commit, etag, size, sha256: readContentHash(headers) };
}
