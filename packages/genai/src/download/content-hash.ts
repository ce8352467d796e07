/**
 * The SHA-256 of a file's contents, from the hub's own response. The ETag of a Git LFS file is that hash, and the ETag
 * of any other file is its git id. Where git ids have 64 digits too, only `X-Linked-Size` tells the two apart.
 */
export function readContentHash(headers: Headers): string | undefined {
  const etag = readEtag(headers);
  const isLfsFile = headers.has("x-linked-size") || headers.get("x-repo-commit")?.length === 40;
  return isLfsFile && /^[0-9a-f]{64}$/.test(etag) ? etag : undefined;
}

/** The hub's ETag of the file, and not of a redirect to it. Empty if there is none. */
export function readEtag(headers: Headers): string {
  return (headers.get("x-linked-etag") ?? headers.get("etag") ?? "").replace(/^W\/|"/g, "");
}
