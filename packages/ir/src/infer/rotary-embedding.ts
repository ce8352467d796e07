import type { Node } from "../graph/node.js";
import type { Dim } from "../graph/value.js";
import { divDims, isGreaterThan, mulDims } from "../shape/dim.js";
import { type HeadLayout, inferHeadLayout, readHeadDims } from "./attention.js";
import {
  type DimType,
  InferenceContext,
  type InferenceRule,
  type Inputs,
  type TensorInfo,
} from "./context.js";
import { inferHeadSize, requireMultiple } from "./heads.js";

export interface RotaryEmbeddingInfo<D extends Dim = number> {
  layout: HeadLayout;
  batch: D;
  tokens: D;
  heads: D;
  headSize: D;
  /** The number of rotated channels. */
  rotaryDim: D;
  interleaved: boolean;
  /** A token's table row is its entry of position_ids, their one entry plus s, or with no ids b · S + s. */
  positions: "ids" | "offset" | "table";
  tableRowCount: D;
}

/** Validates a `RotaryEmbedding` of either domain and returns its sizes and options. */
export function readRotaryEmbedding<Info extends TensorInfo>(
  node: Node,
  inputs: Inputs<Info>,
): RotaryEmbeddingInfo<DimType<Info>>;
export function readRotaryEmbedding(node: Node, inputs: Inputs): RotaryEmbeddingInfo<Dim> {
  const context = new InferenceContext(node, inputs);
  const isStandard = node.domain === "";
  if (context.readFlag("is_packed_batching"))
    context.fail("unsupported-feature", "is_packed_batching is not supported.");
  context.requireFloatType(["x", "cos_cache", "sin_cache"]);
  context.requireType("position_ids", "int64");

  const layout = inferHeadLayout(context, "x");
  const declaredDim = context.readCount("rotary_embedding_dim", 0, 0);
  let declaredHeadCount: Dim = layout === "BSNH" ? context.readCount("num_heads", 0, 0) : null;
  if (declaredHeadCount === 0) {
    if (isStandard || declaredDim > 0)
      context.fail("invalid-attribute", "num_heads is required for an input of rank 3.");
    const tableWidth = context.shape("cos_cache")?.at(-1) ?? null;
    declaredHeadCount = inferHeadSize(context, "x", context.shape("x")?.[2] ?? null, mulDims(2, tableWidth));
  }
  const [batch, heads, tokens, headSize] = readHeadDims(context, "x", layout, [
    null,
    declaredHeadCount,
    null,
    null,
  ]);
  const rotaryDim = declaredDim || headSize;
  requireMultiple(context, "The number of rotated channels", rotaryDim, 2);
  if (isGreaterThan(rotaryDim, headSize))
    context.fail(
      "invalid-attribute",
      `rotary_embedding_dim (${rotaryDim}) exceeds the head size (${headSize}).`,
    );

  const hasIds = context.has("position_ids");
  const idShape = context.shape("position_ids");
  const isOffset = !isStandard && idShape !== undefined && idShape.length < 2;
  if (isOffset) context.readScalar("position_ids");
  else context.requireShape("position_ids", [batch, tokens]);
  const leadingDims = hasIds ? [null] : [batch, tokens];
  const table = context.requireShape(
    "sin_cache",
    context.requireShape("cos_cache", [...leadingDims, divDims(rotaryDim, 2)]),
  );
  const fromIds = isOffset ? "offset" : "ids";
  return {
    layout,
    batch,
    tokens,
    heads,
    headSize,
    rotaryDim,
    interleaved: context.readFlag("interleaved"),
    positions: hasIds ? fromIds : "table",
    tableRowCount: hasIds ? table[0] : mulDims(batch, tokens),
  };
}

export const inferRotaryEmbedding: InferenceRule = (context) => {
  if (context.shape("x")) readRotaryEmbedding(context.node, context.inputs);
  return [context.getType("x")];
};
