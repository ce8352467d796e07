import { isSameShape, type Node, type Value } from "@longspan/ir";
import { removeIfUnused } from "@longspan/rewriter";
import { matchRmsNorm } from "./fuse-linear.js";
import { getFusibleProducer, insertLinear } from "./linear-edit.js";
import { stackProjections } from "./stacking.js";

/** The operators that take Q, K and V packed or separate, and have Q and K norm weights. */
const ATTENTION_OPERATORS = ["com.microsoft.GroupQueryAttention", "com.microsoft.DynamicSparseAttention"];

/** Reshape, RMS norm and Reshape on both Q and K become the attention's built-in Q/K norm. */
export function fuseHeadNorms(node: Node): void {
  if (!ATTENTION_OPERATORS.includes(node.operator) || node.optionalInput("q_norm_weight")) return;
  const width = node.input("query").shape?.at(-1);
  if (!node.optionalInput("key") || typeof width !== "number") return;
  const [query, key] = [node.input("query"), node.input("key")];
  const [q, k] = [query, key].map((value) => matchHeadNorm(value, width / node.int("num_heads")));
  if (!q || !k || q.epsilon !== k.epsilon) return;
  node.setInput("query", q.x);
  node.setInput("key", k.x);
  node.setInput("q_norm_weight", q.gamma);
  node.setInput("k_norm_weight", k.gamma);
  node.setAttribute("qk_norm_epsilon", { type: "float", value: q.epsilon });
  removeIfUnused([query, key]);
}

function matchHeadNorm(value: Value, headSize: number): ReturnType<typeof matchRmsNorm> {
  const merge = getFusibleProducer(value);
  const norm = merge?.operator === "Reshape" ? matchRmsNorm(merge.input(0), headSize) : undefined;
  const split = getFusibleProducer(norm?.x);
  if (!norm || split?.operator !== "Reshape" || norm.x.shape?.at(-1) !== headSize) return undefined;
  const x = split.input(0);
  const isRoundTrip = x.shape?.length === 3 && isSameShape(x.shape, value.shape);
  // Attention takes all its floats in one type.
  const isOneType = x.dtype === value.dtype && norm.gamma.dtype === value.dtype;
  return isRoundTrip && isOneType ? { ...norm, x } : undefined;
}

/** Q, K and V that are projections of one input become one packed projection. */
export function packQkv(node: Node): void {
  if (
    !ATTENTION_OPERATORS.includes(node.operator) ||
    !node.optionalInput("key") ||
    !node.optionalInput("value")
  )
    return;
  const separate = ["query", "key", "value"].map((name) => node.input(name));
  const stacked = stackProjections(separate.map((value) => ({ value, useCount: 1 })));
  if (!stacked) return;
  node.setInput("query", insertLinear(node, stacked.linear, separate[0]));
  node.setInput("key", undefined);
  node.setInput("value", undefined);
  removeIfUnused(separate);
}
