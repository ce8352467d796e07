import { LongspanError } from "@longspan/ir";

export type LoadErrorCode =
  /** The hub denied the request: the model is private or gated, or does not exist. */
  | "access-denied"
  | "download-failed"
  | "file-not-found"
  | "invalid-chat-template"
  | "invalid-checkpoint"
  | "invalid-config"
  | "invalid-encoding"
  | "invalid-option"
  | "invalid-tokenizer"
  | "model-not-found"
  | "no-chat-template"
  /** Offline, and the cache lacks the model. */
  | "not-cached"
  | "unsupported-model";

/** An error in finding, fetching or reading a model's files. */
export class LoadError extends LongspanError<LoadErrorCode> {
  override readonly name = "LoadError";
}
