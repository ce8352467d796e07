// Loaded by import(), since only a download from the hub needs it.
import { type RequestOptions, withRetries } from "../download/request.js";
import { LoadError } from "../load-error.js";

/** WebCrypto cannot hash a stream. */
export { sha256 } from "@noble/hashes/sha2.js";

/**
 * The SHA-256 in the Git LFS pointer at `url`, or undefined if the endpoint serves no pointer. A page cannot read the
 * hash from the hub's redirect, and the ETag of the storage host is a different hash.
 */
export async function fetchLfsHash(url: string, network: RequestOptions): Promise<string | undefined> {
  try {
    return await withRetries(url, { ...network, maxAttempts: 2 }, async (attempt) => {
      const response = await attempt.fetch(url, { cache: "no-store" });
      // A pointer has under 200 bytes, and any other body may be long.
      for await (const chunk of attempt.readChunks(response))
        return /^version \S+\noid sha256:([0-9a-f]{64})\n/.exec(new TextDecoder().decode(chunk))?.[1];
    });
  } catch (error) {
    if (error instanceof LoadError) return undefined;
    throw error;
  }
}
