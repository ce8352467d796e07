import type { Node } from "../graph/node.js";
import type { Dim } from "../graph/value.js";
import {
  addDims,
  areDimsConflicting,
  ceilDivDim,
  isGreaterThan,
  isStatic,
  maxDim,
  mulDims,
  multiplyAllDims,
} from "../shape/dim.js";
import {
  type DimType,
  InferenceContext,
  type InferenceRule,
  type Inputs,
  type TensorInfo,
} from "./context.js";
import {
  type GroupedAttentionInfo,
  getGroupedOutputShapes,
  readGroupedAttention,
  requireMultiple,
} from "./heads.js";

/** A symmetric integer cache: x ≈ q · scale. */
export interface CacheQuantization {
  bits: 4 | 8;
  key: "PER_TENSOR" | "PER_CHANNEL";
  value: "PER_TENSOR" | "PER_CHANNEL";
}

export interface GroupQueryAttentionInfo<D extends Dim = number> extends GroupedAttentionInfo<D> {
  /** The rows of the present cache, max(past, total); null if that depends on an unknown total. */
  presentCapacity: D | null;
  /** The last dimension of the cache: the head size, or half of it for 4 bits. */
  cacheWidth: D;
  causal: boolean;
  /** 0 for none. */
  softcap: number;
  /** The cache holds only recent rows. */
  windowedCache: boolean;
  quantization: CacheQuantization | undefined;
  qkOutput: "none" | "logits" | "probabilities";
}

/** Validates a `com.microsoft.GroupQueryAttention` and returns its sizes and options. */
export function readGroupQueryAttention<Info extends TensorInfo>(
  node: Node,
  inputs: Inputs<Info>,
): GroupQueryAttentionInfo<DimType<Info>>;
export function readGroupQueryAttention(node: Node, inputs: Inputs): GroupQueryAttentionInfo<Dim> {
  const context = new InferenceContext(node, inputs);
  const info = readGroupedAttention(context);
  const { batch, tokens, heads, headSize, total, window, rotary } = info;
  const causal = context.readFlag("causal", 1);
  if (!causal && window) context.fail("invalid-attribute", "local_window_size requires causal = 1.");
  if (rotary) {
    requireMultiple(context, "With rotary, the head size", headSize, 16);
    requireMultiple(context, "The number of rotated channels", rotary.dim, 16);
    if (isGreaterThan(total, rotary.positions))
      context.rejectShape("cos_cache", `at least total_sequence_length (${total}) rows long`);
  }
  context.requireFloatType(["query", "attention_bias"]);
  context.requireShape("attention_bias", [null, null, tokens, total]);
  context.requireBroadcast("attention_bias", [batch, heads, null, null]);

  const quantization = readQuantization(context, info);
  const cacheWidth = quantization?.bits === 4 ? ceilDivDim(headSize, 2) : headSize;
  context.requireShape("past_key", [null, null, null, cacheWidth]);
  const qkOutput = (["none", "logits", "probabilities"] as const)[context.readChoice("qk_output", [0, 1, 2])];
  if (node.hasOutput(3) !== (qkOutput !== "none"))
    context.fail("invalid-attribute", "output_qk and a non-zero qk_output must be specified together.");
  const windowedCache = context.readFlag("sliding_window_cache");
  const presentCapacity = windowedCache
    ? inferWindowedCapacity(context, info)
    : inferFullCapacity(context, info);
  const softcap = context.readNonNegative("softcap", 0);
  return { ...info, presentCapacity, cacheWidth, causal, softcap, windowedCache, quantization, qkOutput };
}

export const inferGroupQueryAttention: InferenceRule = (context) => {
  const info = readGroupQueryAttention(context.node, context.inputs);
  const [output, present] = getGroupedOutputShapes(context, info, info.presentCapacity, info.cacheWidth);
  const dtype = context.dtype("query");
  const cache = {
    dtype: context.dtype("past_key") ?? (info.quantization ? getStorageType(info.quantization.bits) : dtype),
    shape: present,
  };
  return [
    { dtype, shape: output },
    cache,
    cache,
    { dtype, shape: [info.batch, info.heads, info.tokens, info.total] },
  ];
};

function inferWindowedCapacity(
  context: InferenceContext,
  { window, pastCapacity }: GroupedAttentionInfo<Dim>,
): Dim {
  if (!window)
    return context.fail("invalid-attribute", "sliding_window_cache requires a positive local_window_size.");
  context.require(["past_key"], "when sliding_window_cache is 1");
  if (isGreaterThan(window, pastCapacity))
    context.rejectShape("past_key", `at least local_window_size (${window}) rows long`);
  return pastCapacity;
}

function inferFullCapacity(
  context: InferenceContext,
  { hasPast, pastCapacity, newKeyCount, tokens, total }: GroupedAttentionInfo<Dim>,
): Dim {
  const grownCapacity = addDims(pastCapacity, newKeyCount);
  if (isStatic([total, grownCapacity]) && isGreaterThan(total, pastCapacity) && total !== grownCapacity) {
    context.fail(
      "invalid-input",
      `total_sequence_length (${total}) must be the past's ${pastCapacity} rows plus the ${newKeyCount} new ones, or fit in the past.`,
    );
  }
  if (hasPast) return maxDim(pastCapacity, total);
  return typeof total === "number" ? total : tokens;
}

function getStorageType(bits: 4 | 8): "int8" | "uint8" {
  return bits === 8 ? "int8" : "uint8";
}

function readQuantization(
  context: InferenceContext,
  { kvHeads, headSize }: GroupedAttentionInfo<Dim>,
): CacheQuantization | undefined {
  const [key, value] = ["k_quant_type", "v_quant_type"].map((name) =>
    context.readChoice(name, ["NONE", "PER_TENSOR", "PER_CHANNEL"]),
  );
  const bits = context.readChoice("kv_cache_bit_width", [0, 8, 4]);
  if (key === "NONE" && value === "NONE" && bits === 0) {
    context.forbid(["k_scale", "v_scale"], "with an unquantized cache");
    context.requireSameType(["query", "past_key"]);
    return undefined;
  }
  if (key === "NONE" || value === "NONE" || bits === 0) {
    return context.fail(
      "invalid-attribute",
      "k_quant_type, v_quant_type and kv_cache_bit_width must be set together.",
    );
  }
  if (context.dtype("past_key") === "float8e4m3fn")
    context.fail("unsupported-feature", "A float8 cache is not supported.");
  context.requireType("past_key", getStorageType(bits));
  context.require(["k_scale", "v_scale"], "with a quantized cache");
  for (const [name, kind] of [
    ["k_scale", key],
    ["v_scale", value],
  ] as const) {
    context.requireType(name, "float32");
    const count = kind === "PER_TENSOR" ? 1 : mulDims(kvHeads, headSize);
    if (areDimsConflicting(multiplyAllDims(context.shape(name) ?? [null]), count))
      context.rejectShape(name, `of size ${count} for ${kind}`);
  }
  return { bits, key, value };
}
