import { LongspanError } from "@longspan/ir";

export type RewriteErrorCode =
  | "invalid-config"
  | "unsupported-rotary"
  | "config-mismatch"
  | "invalid-option"
  | "invalid-rule"
  | "weight-out-of-range";

/** An error in a model's config or weights, in the options, or in a rule. */
export class RewriteError extends LongspanError<RewriteErrorCode> {
  override name = "RewriteError";
}
