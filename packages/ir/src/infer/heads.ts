/* What the attention operators have in common. */
import type { Dim } from "../graph/value.js";
import type { InputKey } from "../schema/op-table.js";
import {
  areDimsConflicting,
  divDims,
  isGreaterThan,
  mergeDims,
  mulDims,
  multiplyAllDims,
} from "../shape/dim.js";
import type { InferenceContext } from "./context.js";

/** The sizes and options that GroupQueryAttention and DynamicSparseAttention share. */
export interface GroupedAttentionInfo<D extends Dim = number> {
  batch: D;
  /** S, the number of new tokens. */
  tokens: D;
  /** The sequence length of key and value: S, or 0 when the cache is only read. */
  newKeyCount: D;
  heads: number;
  kvHeads: number;
  headSize: D;
  /** Q, K and V are all in `query`. */
  packed: boolean;
  hasPast: boolean;
  /** The rows of the past cache; 0 without one. */
  pastCapacity: D;
  /** The value of total_sequence_length; null if it is not known. */
  total: Dim;
  /** With the default applied; NaN while the head size is unknown. */
  scale: number;
  /** The number of keys that a query attends to, including its position; undefined for no window. */
  window: number | undefined;
  /** `dim` channels are rotated, by tables of `positions` rows. */
  rotary: { dim: D; interleaved: boolean; positions: D } | undefined;
  /** Set when there are Q and K norm weights. */
  qkNormEpsilon: number | undefined;
  smoothSoftmax: boolean;
}

/** The size of each of `heads` heads that are concatenated in input `key`. */
export function inferHeadSize(context: InferenceContext, key: InputKey, width: Dim, heads: Dim): Dim {
  const size = divDims(width, heads);
  if (typeof width === "number" && typeof heads === "number" && !size) {
    context.fail(
      "invalid-shape",
      `The width of ${context.name(key)} (${width}) must be a positive multiple of ${heads}.`,
    );
  }
  return size;
}

export function requireGrouping(context: InferenceContext, heads: Dim, kvHeads: Dim): void {
  if (typeof heads === "number" && typeof kvHeads === "number" && heads % kvHeads !== 0) {
    context.fail(
      "invalid-attribute",
      `num_heads (${heads}) must be a multiple of kv_num_heads (${kvHeads}).`,
      "Re-export with num_key_value_heads from the model's config.json.",
    );
  }
}

export function requireMultiple(
  context: InferenceContext,
  subject: string,
  value: Dim,
  factor: number,
): void {
  if (typeof value === "number" && value % factor !== 0)
    context.fail("invalid-shape", `${subject} (${value}) must be a multiple of ${factor}.`);
}

export function inverseSqrt(size: Dim): number {
  return typeof size === "number" ? 1 / Math.sqrt(size) : Number.NaN;
}

/** Whether outputs 1 and 2 are requested; one alone is an error. */
export function hasPresent(context: InferenceContext): boolean {
  if (context.node.hasOutput(1) !== context.node.hasOutput(2))
    context.fail("invalid-input", "present_key and present_value must be requested together.");
  return context.node.hasOutput(1);
}

/** Validates the inputs that both operators have. The type and last dimension of the cache are left to the caller. */
export function readGroupedAttention(context: InferenceContext): GroupedAttentionInfo<Dim> {
  const { node } = context;
  const [heads, kvHeads] = [context.readCount("num_heads"), context.readCount("kv_num_heads")];
  requireGrouping(context, heads, kvHeads);
  hasPresent(context);
  context.requireFloatType([
    "query",
    "key",
    "value",
    "cos_cache",
    "sin_cache",
    "q_norm_weight",
    "k_norm_weight",
    "head_sink",
  ]);
  const packed = !context.hasPair("key", "value");
  const [batch, tokens, width] = context.requireShape("query", [null, null, null]);
  const headSize = inferHeadSize(context, "query", width, packed ? heads + 2 * kvHeads : heads);
  requireMultiple(context, "The head size", headSize, 8);
  const keyShape = context.requireShape("key", [
    batch,
    context.shape("key")?.[1] === 0 ? 0 : tokens,
    mulDims(kvHeads, headSize),
  ]);
  const [, newKeyCount] = context.requireShape("value", keyShape);

  const hasPast = context.hasPair("past_key", "past_value");
  context.requireSameType(["past_key", "past_value"]);
  const pastCapacity = hasPast
    ? context.requireShape("past_value", context.requireShape("past_key", [batch, kvHeads, null, null]))[2]
    : 0;
  if (newKeyCount === 0 && tokens !== 0) context.require(["past_key"], "when key and value are empty");
  const total = readLengths(context, batch, tokens);

  context.requireType("position_ids", "int64");
  if (isGreaterThan(tokens, context.requireShape("position_ids", [batch, null])[1]))
    context.rejectShape("position_ids", `at least ${tokens} wide`);
  context.requireShape("head_sink", [heads]);
  context.requireShape("q_norm_weight", [headSize]);
  context.requireShape("k_norm_weight", [headSize]);
  const epsilon = context.readNonNegative("qk_norm_epsilon", 1e-6);
  const window = context.readCount("local_window_size", -1, -1);
  if (window === 0)
    context.fail("invalid-attribute", "local_window_size must not be 0.", "Use -1 for no window.");
  return {
    batch,
    tokens,
    newKeyCount,
    heads,
    kvHeads,
    headSize,
    packed,
    hasPast,
    pastCapacity,
    total,
    scale: node.float("scale", 0) || inverseSqrt(headSize),
    window: window > 0 ? window : undefined,
    rotary: readRotary(context, headSize),
    qkNormEpsilon: context.hasPair("q_norm_weight", "k_norm_weight") ? epsilon : undefined,
    smoothSoftmax: context.readChoice("smooth_softmax", [0, 1, -1]) === 1,
  };
}

function readLengths(context: InferenceContext, batch: Dim, tokens: Dim): Dim {
  context.requireType("seqlens_k", "int32");
  context.requireType("total_sequence_length", "int32");
  if (areDimsConflicting(multiplyAllDims(context.requireMinRank("seqlens_k", 1) ?? [null]), batch))
    context.rejectShape("seqlens_k", `[${batch}]`);
  const total = context.readScalar("total_sequence_length");
  if (isGreaterThan(1, total) || isGreaterThan(tokens, total)) {
    context.fail(
      "invalid-input",
      `total_sequence_length (${total}) must be positive and cover the ${tokens} new tokens.`,
    );
  }
  return total;
}

function readRotary(context: InferenceContext, headSize: Dim): GroupedAttentionInfo<Dim>["rotary"] {
  context.hasPair("cos_cache", "sin_cache");
  const interleaved = context.readFlag("rotary_interleaved");
  if (!context.readFlag("do_rotary")) return undefined;
  context.require(["cos_cache"], "when do_rotary is 1");
  const [positions, width] = context.requireShape(
    "sin_cache",
    context.requireShape("cos_cache", [null, null]),
  );
  const dim = mulDims(2, width);
  if (dim === 0 || positions === 0 || isGreaterThan(dim, headSize))
    context.rejectShape("cos_cache", `non-empty and at most half the head size (${headSize}) wide`);
  return { dim, interleaved, positions };
}

/** The shapes of `output` and of the present cache. */
export function getGroupedOutputShapes(
  context: InferenceContext,
  info: GroupedAttentionInfo<Dim>,
  presentCapacity: Dim,
  cacheWidth = info.headSize,
): [Dim[], Dim[]] {
  const { batch, tokens, heads, kvHeads, headSize } = info;
  const width = mergeDims(cacheWidth, context.shape("past_key")?.[3] ?? null);
  return [
    [batch, tokens, mulDims(heads, headSize)],
    [batch, kvHeads, presentCapacity, width],
  ];
}
