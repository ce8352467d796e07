import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

const PACKAGE = fileURLToPath(new URL("..", import.meta.url));

export interface ProcessResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Starts the built command, through `launcher` if given. It is killed after the current test, if it still runs. */
export function spawnCli(
  args: string[],
  env: NodeJS.ProcessEnv = {},
  launcher: string[] = [],
): ChildProcessWithoutNullStreams {
  const [program, ...rest] = [...launcher, process.execPath, "dist/main.js", ...args];
  const child = spawn(program, rest, {
    cwd: PACKAGE,
    env: { ...process.env, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

export async function waitForExit(child: ChildProcessWithoutNullStreams): Promise<ProcessResult> {
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const [code] = await once(child, "close");
  return { code, ...output };
}

/** Runs the command until it exits. */
export function runCli(
  args: string[],
  options: { env?: NodeJS.ProcessEnv; input?: string | Uint8Array } = {},
): Promise<ProcessResult> {
  const child = spawnCli(args, options.env);
  child.stdin.end(options.input);
  return waitForExit(child);
}

/** The value that the command prints with `--json`. Throws if it fails. */
export async function runCliJson(args: string[], options?: Parameters<typeof runCli>[1]) {
  const { code, stdout, stderr } = await runCli([...args, "--json"], options);
  if (code !== 0) throw new Error(`longspan ${args.join(" ")} ended with ${code}:\n${stderr}`);
  return JSON.parse(stdout);
}
