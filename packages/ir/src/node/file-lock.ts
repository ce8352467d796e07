import { randomUUID } from "node:crypto";
import { readdir, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";

/** A lock file this old was left by a killed process. Process ids cannot tell: they differ between containers. */
const STALE_LOCK_MS = 30_000;
const MAX_BACKOFF_MS = 50;

/**
 * Runs `action`, which must be short, while no other caller in any process does so for `path`. Each caller creates a
 * separate lock file and then looks for others, so of two that overlap at least one sees the other, and backs off.
 */
export async function withFileLock(path: string, action: () => Promise<void>): Promise<void> {
  const prefix = `.${basename(path)}.lock-`;
  const lockPath = join(dirname(path), prefix + randomUUID());
  for (;;) {
    try {
      await writeFile(lockPath, "");
      if (!(await hasOtherLock(lockPath, prefix))) return await action();
    } finally {
      await rm(lockPath, { force: true });
    }
    await setTimeout(Math.random() * MAX_BACKOFF_MS);
  }
}

/** Deletes stale locks. Ages are taken against `lockPath`, which has the clock of the same file system. */
async function hasOtherLock(lockPath: string, prefix: string): Promise<boolean> {
  const now = (await stat(lockPath)).mtimeMs;
  for (const name of await readdir(dirname(lockPath))) {
    if (!name.startsWith(prefix) || name === basename(lockPath)) continue;
    const otherPath = join(dirname(lockPath), name);
    const stats = await stat(otherPath).catch(() => undefined);
    if (stats && Math.abs(now - stats.mtimeMs) < STALE_LOCK_MS) return true;
    if (stats) await rm(otherPath, { force: true });
  }
  return false;
}
