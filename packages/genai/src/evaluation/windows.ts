import { GenerationError } from "../generation/generation-error.js";
import { requireTokenizer } from "../generation/prompt.js";
import { checkSetting, createIntegerValidator } from "../generation/settings.js";
import type { TokenizerLike } from "../generation/tokenizer-like.js";

/** How a text is split into sequences that each start from an empty cache. */
export interface WindowOptions {
  /** The tokens in each window, with any BOS token. @default 512, or the context length if that is shorter */
  windowLength?: number;
  /** Use only this many tokens from the start of the text. @default all */
  maxTokens?: number;
}

const DEFAULT_WINDOW_LENGTH = 512;

/**
 * Consecutive windows of a text, or of token ids, each with at least two tokens. A text's windows each start with the
 * tokenizer's BOS token, if it has one, since models that were trained with it predict poorly without.
 */
export function splitIntoWindows(
  text: string | readonly number[],
  { tokenizer, contextLength }: { tokenizer: TokenizerLike | undefined; contextLength: number },
  options: WindowOptions,
): number[][] {
  const { windowLength = Math.min(DEFAULT_WINDOW_LENGTH, contextLength), maxTokens } = options;
  const { prefix, ids } =
    typeof text === "string" ? encodeText(text, requireTokenizer(tokenizer)) : { prefix: [], ids: text };
  checkSetting(
    "windowLength",
    windowLength,
    createIntegerValidator(Math.max(2, prefix.length + 1), contextLength),
  );
  if (maxTokens !== undefined) checkSetting("maxTokens", maxTokens, createIntegerValidator(2));

  const usedIds = ids.slice(0, maxTokens);
  const stride = windowLength - prefix.length;
  const windows = Array.from({ length: Math.ceil(usedIds.length / stride) }, (_, index) => [
    ...prefix,
    ...usedIds.slice(index * stride, (index + 1) * stride),
  ]).filter((window) => window.length > 1);
  if (windows.length > 0) return windows;
  throw new GenerationError("invalid-prompt", {
    problem: `The text has ${ids.length} tokens; expected at least 2.`,
  });
}

/** The special tokens, such as BOS, that the tokenizer puts in front of every text. */
export function getTextPrefix(tokenizer: TokenizerLike): number[] {
  const sample = tokenizer.encode("a");
  return tokenizer.encode("").filter((id, index) => id === sample[index]);
}

function encodeText(text: string, tokenizer: TokenizerLike): { prefix: number[]; ids: number[] } {
  const normalized = text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  return { prefix: getTextPrefix(tokenizer), ids: tokenizer.encode(normalized, { addSpecialTokens: false }) };
}
