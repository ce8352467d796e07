import { GenerationError } from "./generation-error.js";

/**
 * Changes the logits before the settings apply, in place or by returning others. `-Infinity` bans a token.
 * `tokenIds` is the full sequence so far, of which the first `promptLength` are the prompt.
 */
export type LogitsHook = (
  logits: Float32Array,
  context: { tokenIds: readonly number[]; promptLength: number },
) => void | ArrayLike<number> | Promise<void> | Promise<ArrayLike<number> | undefined>;

/** The logits that `hook` leaves or returns. */
export async function applyLogitsHook(
  hook: LogitsHook | undefined,
  ...[logits, context]: Parameters<LogitsHook>
): Promise<Float32Array> {
  const returned: unknown = (await hook?.(logits, context)) ?? logits;
  // A number or a boolean is the value of an expression such as `logits[0] = 1`, which works in place.
  if (returned === logits || typeof returned === "number" || typeof returned === "boolean") return logits;

  const values = returned as ArrayLike<number>;
  if (values.length !== logits.length) {
    throw createHookError(`${logits.length} logits, got ${values.length ?? typeof values}`);
  }
  // A copy, since the hook may reuse its array for another request before this one is sampled.
  return logits.map((_, id) => {
    if (typeof values[id] !== "number") throw createHookError(`numbers, got ${typeof values[id]} at ${id}`);
    return values[id];
  });
}

function createHookError(expectation: string): GenerationError {
  return new GenerationError("invalid-setting", { problem: `processLogits must return ${expectation}.` });
}
