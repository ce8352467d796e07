import { createHash, type Hash, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, link, mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { isProcessRunning } from "@longspan/ir/node";
import type { PartialFile } from "../download/download.js";

const NO_OWNER = 0;

/**
 * A partially downloaded blob, in `<etag>.<owner's process id>.<random>.incomplete`. Each download has a file of
 * its own, so there is no lock to go stale. It starts by taking over one whose owner has stopped, with a rename
 * that succeeds for only one process. The contents are checked against `sha256`, where the hub gives one.
 */
export class PartialBlob implements PartialFile {
  size = 0;
  #hash: Hash = createHash("sha256");

  private constructor(
    private readonly blob: string,
    private readonly path: string,
    private readonly file: FileHandle,
    private readonly sha256: string | undefined,
  ) {}

  static async open(blob: string, sha256?: string): Promise<PartialBlob> {
    await mkdir(dirname(blob), { recursive: true });
    const path = createPartialPath(blob, process.pid);
    const [abandoned] = await findAbandonedFiles(blob);
    if (abandoned) await rename(abandoned, path).catch(() => {});
    const partial = new PartialBlob(blob, path, await open(path, "a"), sha256);
    for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) partial.#recordChunk(chunk);
    return partial;
  }

  async append(chunk: Uint8Array): Promise<void> {
    await this.file.appendFile(chunk);
    this.#recordChunk(chunk);
  }

  async clear(): Promise<void> {
    await this.file.truncate(0);
    this.size = 0;
    this.#hash = createHash("sha256");
  }

  isIntact(): boolean {
    return this.sha256 === undefined || this.#hash.copy().digest("hex") === this.sha256;
  }

  /** Makes the finished file the blob, unless another download has: its process may be reading that one. */
  async commit(): Promise<void> {
    await this.file.datasync();
    await this.file.close();
    // Unlike a rename, a link never replaces. Some file systems have no links.
    await link(this.path, this.blob).catch(async (error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") await rename(this.path, this.blob);
    });
    for (const path of [this.path, ...(await findAbandonedFiles(this.blob))]) await rm(path, { force: true });
  }

  /** Leaves what has arrived for the next download. */
  async release(): Promise<void> {
    await this.file.close();
    await (this.size > 0 ? rename(this.path, createPartialPath(this.blob, NO_OWNER)) : rm(this.path));
  }

  #recordChunk(chunk: Uint8Array): void {
    this.size += chunk.length;
    this.#hash.update(chunk);
  }
}

function createPartialPath(blob: string, owner: number): string {
  return `${blob}.${owner}.${randomUUID()}.incomplete`;
}

async function findAbandonedFiles(blob: string): Promise<string[]> {
  const names = (await readdir(dirname(blob))).filter((name) => {
    const [etag, owner, , suffix] = name.split(".");
    const isPartialFile = etag === basename(blob) && suffix === "incomplete";
    return isPartialFile && (Number(owner) === NO_OWNER || !isProcessRunning(Number(owner)));
  });
  return names.map((name) => join(dirname(blob), name));
}
