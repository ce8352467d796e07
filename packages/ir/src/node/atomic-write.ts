import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { getSystemErrorCode, toWriteError } from "./file-errors.js";
import { retainSources } from "./file-source.js";

export type FileContents = string | Uint8Array | Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** Writes a file atomically, creating its directory if necessary. A symbolic link is replaced, not followed. */
export function writeFileAtomic(path: string, contents: FileContents): Promise<void> {
  return replaceFile(path, (temporaryPath) => writeNewFile(temporaryPath, contents));
}

export async function writeNewFile(path: string, contents: FileContents): Promise<void> {
  const handle = await open(path, "wx");
  try {
    await writeFile(handle, contents);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Calls `create` with a temporary path in the directory of `path`, then renames the result to `path`. */
export function replaceFile(path: string, create: (temporaryPath: string) => Promise<void>): Promise<void> {
  return withTemporaryPath(path, async (temporaryPath) => {
    await create(temporaryPath);
    await retainSources(path);
    await rename(temporaryPath, path);
  });
}

/** Gives `action` an unused path in the directory of `path`. `action` renames it; if `action` throws, it is deleted. */
export async function withTemporaryPath(
  path: string,
  action: (temporaryPath: string) => Promise<void>,
): Promise<void> {
  const temporaryPath = join(
    dirname(path),
    `.${basename(path)}.${process.pid}-${randomUUID().slice(0, 8)}.tmp`,
  );
  try {
    await mkdir(dirname(path), { recursive: true });
    await removeStaleTemporaryFiles(path);
    await action(temporaryPath);
  } catch (error) {
    await rm(temporaryPath, { force: true, recursive: true }).catch(() => {});
    throw toWriteError(error, path);
  }
}

/** Deletes the temporary files that killed processes left for `path`. */
async function removeStaleTemporaryFiles(path: string): Promise<void> {
  for (const name of await readdir(dirname(path))) {
    const [, target, pid] = /^\.(.+)\.(\d+)-[0-9a-f]{8}\.tmp$/.exec(name) ?? [];
    if (target === basename(path) && !isProcessRunning(Number(pid)))
      await rm(join(dirname(path), name), { force: true, recursive: true });
  }
}

/** Whether a process with this id exists. */
export function isProcessRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return getSystemErrorCode(error) !== "ESRCH";
  }
}
