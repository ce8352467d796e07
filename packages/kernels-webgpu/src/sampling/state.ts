import type { ShaderModule } from "../core/shader-module.js";

// The layout of the buffers that sampling keeps between steps.

/** Bits of the `tokenFlags` operand, which has one word per id. The bits above these belong to the kernels. */
export const TOKEN_FLAGS = {
  /** The id is in the history, so the repetition penalty applies. */
  seen: 1,
  /** The id cannot be sampled while the history is shorter than `minLength`. */
  eos: 2,
} as const;

/** Why no id could be sampled: a logit was NaN or +Infinity, or every id was banned. */
export type SampleErrorCode = "invalid-logits" | "no-candidate";

/** The content of the `result` operand. */
export interface SampleResult {
  id: number;
  errorCode?: SampleErrorCode;
  logProbability?: number;
  alternatives?: { id: number; logProbability: number }[];
}

const ERROR_CODES = [undefined, "invalid-logits", "no-candidate"] as const;
const NO_ID = 0xffffffff;

export const samplingState: ShaderModule<never> = {
  source: /* wgsl */ `
    const SEEN = ${TOKEN_FLAGS.seen}u;
    const EOS = ${TOKEN_FLAGS.eos}u;
    const INVALID_LOGITS = ${ERROR_CODES.indexOf("invalid-logits")}u;
    const NO_CANDIDATE = ${ERROR_CODES.indexOf("no-candidate")}u;
    const NO_ID = ${NO_ID}u;
    // The flag bits that ban its id for the one step at which the history has this length.
    fn get_ban_tag(length: u32) -> u32 { return (length + 1u) << 2u; }`,
};

/**
 * The size of `result`: id and error code, then the id's log-probability and an (id, log-probability) per alternative.
 */
export function getSampleResultBytes(logProbabilities?: number): number {
  return logProbabilities === undefined ? 8 : 12 + 8 * logProbabilities;
}

/** Reads a copy of `result` that is exactly `getSampleResultBytes` long. */
export function parseSampleResult(bytes: ArrayBuffer): SampleResult {
  const words = new Uint32Array(bytes);
  const [id, status] = words;
  if (status !== 0) return { id, errorCode: ERROR_CODES[status] };
  if (words.length === 2) return { id };

  const floats = new Float32Array(bytes);
  const alternatives = [];
  for (let at = 3; at < words.length && words[at] !== NO_ID; at += 2) {
    alternatives.push({ id: words[at], logProbability: floats[at + 1] });
  }
  return { id, logProbability: floats[2], alternatives };
}
