import { existsSync, readdirSync } from "node:fs";
import { link, mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { writeFileAtomic } from "@longspan/ir/node";
import { readIfPresent } from "./hub-environment.js";

/** A git object id: SHA-1 or SHA-256. */
export const COMMIT_PATTERN = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/**
 * One repository's directory in the cache that Python's `huggingface_hub` also uses:
 *
 *     refs/<revision>             the commit that a branch or tag names
 *     blobs/<etag>                contents
 *     snapshots/<commit>/<path>   links to blobs
 *     .no_exist/<commit>/<path>   empty markers for files that the commit lacks
 *     trees/<commit>.json         all of a commit's files, where Python has listed them
 */
export class HubCache {
  readonly #root: string;

  constructor(cacheDirectory: string, repository: string) {
    this.#root = join(cacheDirectory, `models--${repository.replace("/", "--")}`);
  }

  readCommit(revision: string): string | undefined {
    const commit = COMMIT_PATTERN.test(revision)
      ? revision
      : readIfPresent(join(this.#root, "refs", revision))?.trim();
    return commit !== undefined && COMMIT_PATTERN.test(commit) ? commit : undefined;
  }

  async setCommit(revision: string, commit: string): Promise<void> {
    if (this.readCommit(revision) === commit) return;
    await writeFileAtomic(await createParentDirectory(join(this.#root, "refs", revision)), commit);
  }

  getSnapshotPath(commit: string): string {
    return join(this.#root, "snapshots", commit);
  }

  getBlobPath(etag: string): string {
    return join(this.#root, "blobs", etag);
  }

  hasFile(commit: string, path: string): boolean {
    return existsSync(join(this.getSnapshotPath(commit), path));
  }

  /** Whether the snapshot has a checkpoint or a graph under `subfolder`. */
  hasWeights(commit: string, subfolder: string): boolean {
    const directory = join(this.getSnapshotPath(commit), subfolder);
    const paths = existsSync(directory) ? readdirSync(directory, { recursive: true, encoding: "utf8" }) : [];
    return paths.some((path) => /\.(safetensors|onnx)$/.test(path));
  }

  isKnownAbsent(commit: string, path: string): boolean {
    if (existsSync(join(this.#root, ".no_exist", commit, path))) return true;
    try {
      const tree = JSON.parse(readIfPresent(join(this.#root, "trees", `${commit}.json`)) ?? "{}");
      return tree.format_version === 1 && !Object.hasOwn(tree.files, path);
    } catch {
      return false;
    }
  }

  /** A cache that cannot be written, such as a shared one, only costs the same request next time. */
  async markAbsent(commit: string, path: string): Promise<void> {
    await createParentDirectory(join(this.#root, ".no_exist", commit, path))
      .then((markerPath) => writeFile(markerPath, ""))
      .catch(() => {});
  }

  /** Puts a finished blob into a snapshot. */
  async link(commit: string, path: string, etag: string): Promise<void> {
    if (this.hasFile(commit, path)) return;
    const pointer = await createParentDirectory(join(this.getSnapshotPath(commit), path));
    const blob = this.getBlobPath(etag);
    try {
      await symlink(relative(dirname(pointer), blob), pointer);
    } catch {
      if (this.hasFile(commit, path)) return;
      // The link is broken, or this is Windows, where symbolic links need a privilege.
      await rm(pointer, { force: true });
      await link(blob, pointer);
    }
  }
}

async function createParentDirectory(path: string): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  return path;
}
