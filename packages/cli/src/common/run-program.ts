import { type Command, CommanderError } from "commander";
import { interruptSignal, listenForInterruptions } from "./interruption.js";
import { log, printJson } from "./output.js";

const FAILURE = 1;
const USAGE_FAILURE = 2;
/** The libraries' errors name no flag, so the command adds a hint for these error codes. */
const FLAG_HINTS = new Map([
  ["no-chat-template", "Use `longspan generate --raw`."],
  ["not-cached", "The --offline flag also turns that mode on."],
]);

/** Runs a command. A failure becomes an exit code and a message, with a stack trace only under LONGSPAN_DEBUG. */
export async function runProgram(program: Command, args: readonly string[]): Promise<void> {
  listenForInterruptions();
  process.on("uncaughtException", (error) => {
    reportError(error, args);
    process.exit();
  });
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    reportError(error, args);
  }
}

function reportError(error: unknown, args: readonly string[]): void {
  const isUsage = error instanceof CommanderError;
  if (isUsage && error.exitCode === 0) return; // --help and --version
  const { code, message } = describeError(error);
  if (args.includes("--json")) printJson({ error: { code, message } });
  if (interruptSignal.aborted) return;
  process.exitCode = isUsage ? USAGE_FAILURE : FAILURE;
  if (process.env.LONGSPAN_DEBUG) console.error(error);
  else if (!isUsage) log(`error [${code}]: ${message}`); // Commander prints usage errors.
}

function describeError(error: unknown): { code: string; message: string } {
  if (interruptSignal.aborted) return { code: "interrupted", message: "The command was interrupted." };
  if (error instanceof CommanderError)
    return { code: "usage", message: error.message.replace(/^error: /, "") };
  if (!(error instanceof Error)) return { code: "internal", message: String(error) };
  if ("code" in error && typeof error.code === "string") {
    const hint = FLAG_HINTS.get(error.code);
    return { code: error.code, message: hint ? `${error.message}\n  ${hint}` : error.message };
  }
  return {
    code: "internal",
    message: `${error.message}\n  This is a bug. Set LONGSPAN_DEBUG=1 to see where.`,
  };
}
