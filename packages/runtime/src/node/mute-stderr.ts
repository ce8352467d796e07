import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";

const STDERR = 2;

/**
 * Calls `run` with the standard error file descriptor redirected to the null device, until `run` first awaits. Dawn and
 * Mesa write warnings to it from native code, with no switch, and Node has no `dup2`. Linux only.
 */
export async function withMutedStderr<T>(run: () => Promise<T>): Promise<T> {
  // Without koffi's binary for this platform, the warnings show.
  const koffi = await import("koffi").catch(() => undefined);
  if (!koffi) return run();
  const libc = koffi.default.load(null);
  const [dup, dup2] = [libc.func("int dup(int)"), libc.func("int dup2(int, int)")];
  const saved: number = dup(STDERR);
  if (saved < 0) return run();
  const sink = openSync(devNull, "w");
  dup2(sink, STDERR);
  try {
    return run();
  } finally {
    dup2(saved, STDERR);
    closeSync(sink);
    libc.func("int close(int)")(saved);
  }
}
