import { spawn } from "node:child_process";
import { once } from "node:events";
import { open, readFile } from "node:fs/promises";

export interface ScriptOptions {
  cwd?: string;
  /** Receives standard output and standard error as they are written. */
  logFile: string;
  timeoutMs: number;
}

export interface ScriptResult {
  status: "passed" | "failed" | "timed out";
  log: string;
  seconds: number;
}

/** Runs a Node script in a new process group, so that a timeout also ends its workers. */
export async function runScript(args: string[], options: ScriptOptions): Promise<ScriptResult> {
  const { cwd, logFile, timeoutMs } = options;
  const start = performance.now();
  const log = await open(logFile, "w");
  const env = { ...process.env, NO_COLOR: "1" };
  const child = spawn(process.execPath, args, {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", log.fd, log.fd],
  });
  let isKilled = false;
  const killGroup = (): void => {
    isKilled = true;
    if (child.pid) process.kill(-child.pid, "SIGKILL");
  };
  const timer = setTimeout(killGroup, timeoutMs);
  process.once("exit", killGroup);
  const [code] = await once(child, "exit").finally(() => {
    clearTimeout(timer);
    process.off("exit", killGroup);
    return log.close();
  });
  const exitStatus = code === 0 ? "passed" : "failed";
  return {
    status: isKilled ? "timed out" : exitStatus,
    log: await readFile(logFile, "utf8"),
    seconds: Math.round((performance.now() - start) / 1000),
  };
}
