import { realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { createUnsafePathError, validateRelativePath } from "../files/relative-path.js";
import { toReadError } from "./file-errors.js";

/**
 * Resolves an existing path that a model or a config names. Throws `unsafe-path` if it escapes `directory`,
 * also by a symbolic link, except for the links from a snapshot of the Hugging Face cache to that cache's blobs.
 */
export async function resolveInsideDirectory(directory: string, name: string): Promise<string> {
  const path = join(directory, validateRelativePath(name));
  const [root, target] = await Promise.all([realpath(directory), realpath(path)]).catch((error) => {
    throw toReadError(error, path);
  });
  if (![root, ...getBlobDirectories(root)].some((allowed) => containsPath(allowed, target)))
    throw createUnsafePathError(name);
  return path;
}

/** For `CACHE/models--NAME/snapshots/REVISION/…`: that repository's blobs, and those that the entire cache shares. */
function getBlobDirectories(directory: string): string[] {
  for (let path = directory; path !== dirname(path); path = dirname(path)) {
    const repository = dirname(path);
    if (basename(path) === "snapshots" && basename(repository).startsWith("models--")) {
      return [join(repository, "blobs"), join(dirname(repository), "blobs")];
    }
  }
  return [];
}

function containsPath(directory: string, path: string): boolean {
  const relativePath = relative(directory, path);
  return relativePath.split(sep)[0] !== ".." && !isAbsolute(relativePath);
}
