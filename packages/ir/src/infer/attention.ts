/* Standard Attention and com.microsoft's MultiHeadAttention: no rotary, and a cache that always grows. */
import type { Node } from "../graph/node.js";
import type { Dim } from "../graph/value.js";
import { addDims, isGreaterThan, mulDims } from "../shape/dim.js";
import {
  createUnknownDims,
  type DimType,
  InferenceContext,
  type InferenceRule,
  type Inputs,
  type TensorInfo,
} from "./context.js";
import { hasPresent, inferHeadSize, inverseSqrt, requireGrouping } from "./heads.js";

/** `BSNH` is (batch, length, heads · size); `BNSH` is (batch, heads, length, size). */
export type HeadLayout = "BSNH" | "BNSH";

export interface PlainAttentionInfo<D extends Dim = number> {
  batch: D;
  /** The sequence length of the query. */
  tokens: D;
  /** The sequence length of key and value. */
  newKeyCount: D;
  /** 0 without a past. */
  pastLength: D;
  /** pastLength + newKeyCount */
  total: D;
  heads: D;
  kvHeads: D;
  headSize: D;
  valueHeadSize: D;
  /** That of the query and the output. */
  layout: HeadLayout;
  keyLayout: HeadLayout;
  hasPast: boolean;
  causal: boolean;
  /** With the default applied; NaN while the head size is unknown. */
  scale: number;
}

export interface AttentionInfo<D extends Dim = number> extends PlainAttentionInfo<D> {
  /** 0 for none. */
  softcap: number;
  /** How many keys before and after its position a query attends to; undefined for no bound. */
  leftWindow: number | undefined;
  rightWindow: number | undefined;
  /** 0 the scaled QKᵀ, 1 after softcap, 2 after the mask, 3 the probabilities. */
  qkOutputMode: 0 | 1 | 2 | 3;
}

export interface MultiHeadAttentionInfo<D extends Dim = number> extends PlainAttentionInfo<D> {
  maskFilterValue: number;
}

type Sizes = Omit<PlainAttentionInfo<Dim>, "causal" | "scale">;

/** Validates a standard `Attention` and returns its sizes and options. */
export function readAttention<Info extends TensorInfo>(
  node: Node,
  inputs: Inputs<Info>,
): AttentionInfo<DimType<Info>>;
export function readAttention(node: Node, inputs: Inputs): AttentionInfo<Dim> {
  const context = new InferenceContext(node, inputs);
  const layout = inferHeadLayout(context, "query");
  const [heads, kvHeads] = ["q_num_heads", "kv_num_heads"].map((name) =>
    layout === "BSNH" || node.attributes.has(name) ? context.readCount(name) : null,
  );
  const sizes = readSizes(context, { heads, kvHeads, layout, keyLayout: layout });
  context.requireFloatType(["query", "key", "past_key"]);
  context.requireFloatType(["value", "past_value"]);

  context.requireBroadcast("attn_mask", [sizes.batch, sizes.heads, sizes.tokens, null]);
  if (isGreaterThan(context.shape("attn_mask")?.at(-1) ?? null, sizes.total))
    context.rejectShape("attn_mask", `at most ${sizes.total} wide`);
  if (sizes.hasPast) context.forbid(["nonpad_kv_seqlen"], "with a past");
  context.requireType("nonpad_kv_seqlen", "int64");
  context.requireShape("nonpad_kv_seqlen", [sizes.batch]);
  const [leftWindow, rightWindow] = ["left_window_size", "right_window_size"].map((name) =>
    context.readCount(name, -1, -1) < 0 ? undefined : node.int(name),
  );
  return {
    ...sizes,
    leftWindow,
    rightWindow,
    causal: context.readFlag("is_causal"),
    scale: node.float("scale", inverseSqrt(sizes.headSize)),
    softcap: context.readNonNegative("softcap", 0),
    qkOutputMode: context.readChoice("qk_matmul_output_mode", [0, 1, 2, 3]),
  };
}

/** Validates a `com.microsoft.MultiHeadAttention` as decoders use it, and returns its sizes and options. */
export function readMultiHeadAttention<Info extends TensorInfo>(
  node: Node,
  inputs: Inputs<Info>,
): MultiHeadAttentionInfo<DimType<Info>>;
export function readMultiHeadAttention(node: Node, inputs: Inputs): MultiHeadAttentionInfo<Dim> {
  const context = new InferenceContext(node, inputs);
  if (!context.has("key") || !context.has("value"))
    context.fail("unsupported-feature", "Packed QKV and packed KV are not supported.");
  for (const name of ["past_sequence_length", "cache_indirection"]) {
    if (context.has(name)) context.fail("unsupported-feature", `${name} is not supported.`);
  }
  const heads = context.readCount("num_heads");
  const sizes = readSizes(context, {
    heads,
    kvHeads: heads,
    layout: "BSNH",
    keyLayout: inferHeadLayout(context, "key"),
  });
  const { batch, tokens, total, headSize, valueHeadSize } = sizes;
  context.requireFloatType(["query", "key", "value", "bias", "attention_bias", "past_key", "past_value"]);
  context.requireShape("bias", [mulDims(heads, addDims(mulDims(2, headSize), valueHeadSize))]);
  context.requireType("key_padding_mask", "int32");
  context.requireOneOfShapes("key_padding_mask", [batch], [batch, total], [batch, tokens, total]);
  context.requireShape("attention_bias", [null, null, tokens, total]);
  context.requireBroadcast("attention_bias", [batch, heads, null, null]);
  return {
    ...sizes,
    causal: context.readFlag("unidirectional"),
    scale: node.float("scale", 0) || inverseSqrt(headSize),
    maskFilterValue: node.float("mask_filter_value", -10000),
  };
}

export const inferAttention: InferenceRule = (context) =>
  inferAttentionOutputs(context, readAttention(context.node, context.inputs));
export const inferMultiHeadAttention: InferenceRule = (context) =>
  inferAttentionOutputs(context, readMultiHeadAttention(context.node, context.inputs));

export function inferHeadLayout(context: InferenceContext, name: string): HeadLayout {
  return context.requireKnown(context.shape(name), `The rank of ${name}`).length === 4 ? "BNSH" : "BSNH";
}

/** Checks an input against (batch, heads, length, size), and returns those four. */
export function readHeadDims(
  context: InferenceContext,
  name: string,
  layout: HeadLayout,
  expected: Dim[],
): Dim[] {
  if (layout === "BNSH") return context.requireShape(name, expected);
  const [, heads, , size] = expected;
  const [batch, length, width] = context.requireShape(name, [expected[0], expected[2], mulDims(heads, size)]);
  return [batch, heads, length, size ?? inferHeadSize(context, name, width, heads)];
}

function readSizes(
  context: InferenceContext,
  declared: Pick<Sizes, "heads" | "kvHeads" | "layout" | "keyLayout">,
): Sizes {
  const { layout, keyLayout } = declared;
  const [batch, heads, tokens, headSize] = readHeadDims(
    context,
    "query",
    layout,
    createUnknownDims(4).with(1, declared.heads),
  );
  const [, kvHeads, newKeyCount] = readHeadDims(context, "key", keyLayout, [
    batch,
    declared.kvHeads,
    null,
    headSize,
  ]);
  const [, , , valueHeadSize] = readHeadDims(context, "value", keyLayout, [
    batch,
    kvHeads,
    newKeyCount,
    null,
  ]);
  requireGrouping(context, heads, kvHeads);
  hasPresent(context);
  const hasPast = context.hasPair("past_key", "past_value");
  const pastLength = hasPast ? context.requireShape("past_key", [batch, kvHeads, null, headSize])[2] : 0;
  context.requireShape("past_value", [batch, kvHeads, pastLength, valueHeadSize]);
  const total = addDims(pastLength, newKeyCount);
  return {
    batch,
    tokens,
    newKeyCount,
    pastLength,
    total,
    heads,
    kvHeads,
    headSize,
    valueHeadSize,
    layout,
    keyLayout,
    hasPast,
  };
}

function inferAttentionOutputs(context: InferenceContext, sizes: Sizes): TensorInfo[] {
  const { batch, tokens, total, heads, kvHeads, headSize, valueHeadSize } = sizes;
  const dtype = context.dtype("query");
  const output =
    sizes.layout === "BNSH"
      ? [batch, heads, tokens, valueHeadSize]
      : [batch, tokens, mulDims(heads, valueHeadSize)];
  return [
    { dtype, shape: output },
    { dtype, shape: [batch, kvHeads, total, headSize] },
    { dtype: context.dtype("value"), shape: [batch, kvHeads, total, valueHeadSize] },
    { dtype, shape: [batch, heads, tokens, total] },
  ];
}
