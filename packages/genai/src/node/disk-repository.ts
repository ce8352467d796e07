import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { type ByteSource, validateRelativePath } from "@longspan/ir";
import { openFileSource, resolveInsideDirectory } from "@longspan/ir/node";
import type { ModelFolder } from "../files/model-folder.js";
import { LoadError } from "../load-error.js";

/** A directory on disk. Symbolic links may not point outside it, other than those of the hub's cache. */
export class DiskRepository implements ModelFolder {
  /** `name` is the directory's path. */
  constructor(readonly name: string) {}

  /** A broken link counts, so that it is reported and not treated as an absent optional file. */
  async has(path: string): Promise<boolean> {
    return lstat(join(this.name, validateRelativePath(path))).then(Boolean, () => false);
  }

  async open(path: string): Promise<ByteSource> {
    return openFileSource(await resolveInsideDirectory(this.name, path));
  }

  notFound(description: string): LoadError {
    return new LoadError("model-not-found", {
      where: this.name,
      problem: `The directory has no ${description}.`,
    });
  }

  async close(): Promise<void> {}
}
