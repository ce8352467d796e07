import type { ByteSource, LongspanError } from "@longspan/ir";
import { LoadError } from "../load-error.js";

/** The files of one model, wherever they are kept. Paths are relative, use `/`, and cannot leave its root. */
export interface ModelFolder {
  /** A path, URL or hub name, for messages. */
  readonly name: string;
  /** Whether the file exists. Fetches none of its contents. */
  has(path: string): Promise<boolean>;
  /** Fetches the file if necessary. Throws `file-not-found` if there is none. */
  open(path: string): Promise<ByteSource>;
  /** The error for missing required files, which `description` names. It includes the location that was searched. */
  notFound(description: string): LongspanError;
  /** Stops any download. */
  close(): Promise<void>;
}

/** The progress of a load, in bytes of one file (`download`) or of all the weights (`upload`, to the GPU). */
export type LoadProgress =
  | { stage: "download"; file: string; loaded: number; total: number | undefined }
  | { stage: "upload"; loaded: number; total: number };

/** A condition that does not fail a load, but that its user should know of. */
export interface LoadNotice {
  /**
   * - `rate-limited`: the load waits for the server's rate limit to reset.
   * - `token-rejected`: the hub rejected the access token, and the load continues without it.
   * - `using-cache`: the server failed or no longer has the model, so the cached copy is used.
   * - `not-cached`: the browser's storage is full or blocked, so the next load downloads again.
   */
  code: "rate-limited" | "token-rejected" | "using-cache" | "not-cached";
  message: string;
}

export interface RepositoryOptions {
  onProgress?: (progress: LoadProgress) => void;
  /** By default each message goes to `console.warn`. */
  onNotice?: (notice: LoadNotice) => void;
  signal?: AbortSignal;
}

/** Every model on the hub has one of these files. */
export const CONFIG_FILES = ["config.json", "genai_config.json"] as const;

export function createFileNotFoundError(repository: ModelFolder, path: string): LoadError {
  return new LoadError("file-not-found", { where: repository.name, problem: `There is no file "${path}".` });
}
