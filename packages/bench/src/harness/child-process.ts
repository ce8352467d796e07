import { type ChildProcess, fork } from "node:child_process";
import { extname } from "node:path";
import type { Calls, ChildResponse } from "./child.js";

export class TimeoutError extends Error {}

export interface ChildOptions {
  /** Node's own arguments. By default, this process's. */
  execArgv?: string[];
  /** Receives what the child writes to standard error. */
  log?: (text: string) => void;
}

/** A process that runs one part of a case. Native code that hangs can be stopped in no other way. */
export class Child {
  readonly #process: ChildProcess;
  readonly #closed: Promise<string>;
  readonly #kill = (): boolean => this.#process.kill("SIGKILL");

  constructor({ execArgv = process.execArgv, log }: ChildOptions) {
    const entry = new URL(`./child${extname(import.meta.url)}`, import.meta.url);
    this.#process = fork(entry, {
      execArgv,
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    let stderrTail = "";
    this.#process.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderrTail = (stderrTail + text).slice(-300);
      log?.(text);
    });
    this.#closed = new Promise((resolve) => {
      this.#process.on("exit", (code, signal) =>
        resolve(`ended with ${signal ?? code}: ${stderrTail.trim()}`),
      );
      this.#process.on("error", (error) => resolve(error.message));
    });
    process.once("exit", this.#kill);
  }

  call<Name extends keyof Calls>(
    timeoutMs: number,
    call: Name,
    ...args: Parameters<Calls[Name]>
  ): Promise<Awaited<ReturnType<Calls[Name]>>> {
    let timer: NodeJS.Timeout;
    return new Promise<Awaited<ReturnType<Calls[Name]>>>((resolve, reject) => {
      timer = setTimeout(() => reject(new TimeoutError(`no result in ${timeoutMs / 1000} s`)), timeoutMs);
      this.#closed.then((reason) => reject(new Error(reason)));
      this.#process.once("message", (response: ChildResponse) => {
        if ("error" in response) reject(new Error(response.error));
        else resolve(response.value as Awaited<ReturnType<Calls[Name]>>);
      });
      this.#process.send({ call, args });
    }).finally(() => clearTimeout(timer));
  }

  /** Resolves once the process is gone, so that it disturbs no later timing. */
  async stop(): Promise<void> {
    process.off("exit", this.#kill);
    this.#kill();
    await this.#closed;
  }
}
