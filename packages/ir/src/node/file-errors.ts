import { getErrorMessage, LongspanError, ModelError } from "../errors.js";

/** The `code` of a system error, such as "ENOENT". */
export function getSystemErrorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function toReadError(cause: unknown, file: string): Error {
  if (cause instanceof LongspanError) return cause;
  if (getSystemErrorCode(cause) === "ENOENT" || getSystemErrorCode(cause) === "ENOTDIR") {
    return new ModelError("file-not-found", { file, problem: "The file does not exist.", cause });
  }
  return new ModelError("read-failed", {
    file,
    problem: `The file cannot be read: ${getErrorMessage(cause)}.`,
    cause,
  });
}

/** Errors that did not come from the system, such as those of a tensor's source, pass through. */
export function toWriteError(cause: unknown, file: string): unknown {
  if (cause instanceof LongspanError || !(cause instanceof Error && "syscall" in cause)) return cause;
  return new ModelError("write-failed", {
    file,
    problem: `The file cannot be written: ${cause.message}.`,
    hint:
      getSystemErrorCode(cause) === "ENOSPC"
        ? "Free some disk space. Earlier files are unchanged."
        : undefined,
    cause,
  });
}
