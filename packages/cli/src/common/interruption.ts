import { constants } from "node:os";

/** The time that an interrupted command has to clean up before the process exits. */
const GRACE_PERIOD_MS = 2000;

const controller = new AbortController();

/** Aborted by Ctrl-C, by SIGTERM and when standard output is closed. Pass it to long-running operations. */
export const interruptSignal: AbortSignal = controller.signal;

export function listenForInterruptions(): void {
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.on(signal, () =>
      interruptSignal.aborted ? process.exit() : interrupt(128 + constants.signals[signal]),
    );
  }
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    // A reader such as `head` closed the pipe, which is not an error.
    if (error.code === "EPIPE") return interrupt(0);
    if (!interruptSignal.aborted)
      process.stderr.write(`error [write-failed]: standard output: ${error.message}\n`);
    interrupt(1);
  });
  process.stderr.on("error", () => {}); // There is no stream left to report it on.
}

function interrupt(exitCode: number): void {
  process.exitCode ??= exitCode;
  controller.abort();
  setTimeout(() => process.exit(), GRACE_PERIOD_MS).unref();
}
