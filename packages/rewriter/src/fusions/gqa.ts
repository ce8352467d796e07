// Causal attention with its cache → GroupQueryAttention.
//
//   present = Concat(past, new)                      [B, G, P + S, H]
//   keys    = each KV head repeated N / G times      [B, N, P + S, H]
//   output  = softmax(scale · Q keysᵀ + mask) values [B, N, S, H]

import { addDims, type Dim, type GraphBuilder, isSameDim, isSameShape, type Value } from "@longspan/ir";
import { analyzeMask, type MaskInfo } from "../analysis/mask.js";
import { Decline, decline } from "../engine/decline.js";
import { anyInput, either, type Pattern, type PatternOps } from "../engine/pattern.js";
import { type Bindings, type RewriteContext, rule, type Variables } from "../engine/rule.js";
import { capture } from "../engine/variables.js";
import { checkOpset, joinHeads, splitHeads } from "./layout.js";
import { buildLengths } from "./lengths.js";
import { matchReshape, matchUnsqueeze } from "./patterns.js";
import { matchAttention, readSdpa, type Sdpa, sdpaVariables } from "./sdpa.js";

const optionalValue = capture.optional(capture.value);

export const cacheVariables = {
  key: capture.value,
  value: capture.value,
  pastKey: optionalValue,
  pastValue: optionalValue,
  presentKey: optionalValue,
  presentValue: optionalValue,
  repeatedKeys: optionalValue,
  repeatedValues: optionalValue,
  cacheAxis: capture.int(2),
};

type CacheBindings = Bindings<typeof cacheVariables>;

/** The keys and values that the query attends to. */
export function matchRepeatedCache(op: PatternOps, v: Variables<typeof cacheVariables>): [Pattern, Pattern] {
  const repeat = (x: Pattern): Pattern =>
    matchReshape(op, op.Expand(either(matchUnsqueeze(op, x), matchReshape(op, x)), anyInput()));
  const keys = either(v.presentKey.as(op.Concat(v.pastKey, v.key, { axis: v.cacheAxis })), v.key);
  const values = either(v.presentValue.as(op.Concat(v.pastValue, v.value, { axis: v.cacheAxis })), v.value);
  return [either(v.repeatedKeys.as(repeat(keys)), keys), either(v.repeatedValues.as(repeat(values)), values)];
}

/** The operands and attributes of the fused operator. Query, key and value are [B, S, heads · H]. */
export interface Attention extends Sdpa {
  query: Value;
  key: Value;
  value: Value;
  pastKey: Value | undefined;
  pastValue: Value | undefined;
  kvHeads: number;
  batch: Dim;
  tokens: Dim;
  mask: Value | undefined;
  /** The operator itself masks future keys. */
  isCausal: boolean;
}

/** The number of KV heads, if the cache and the repetition are as GroupQueryAttention has them. */
export function readKvHeads(
  b: CacheBindings,
  [batch, heads, tokens, headSize]: readonly Dim[],
): number | Decline {
  const kvHeads = b.key.shape?.[1];
  const expected = [batch, kvHeads ?? null, tokens, headSize];
  if (
    typeof kvHeads !== "number" ||
    !isSameShape(b.key.shape, expected) ||
    !isSameShape(b.value.shape, expected)
  ) {
    return decline`the new keys are ${b.key.shape} and the new values ${b.value.shape}; both must be ${expected}`;
  }
  if (b.cacheAxis !== 2 && b.cacheAxis !== -2)
    return decline`the cache grows along axis ${b.cacheAxis}, not axis 2`;
  const total = addDims(b.pastKey?.shape?.[2] ?? 0, tokens);
  const groupSize = Number(heads) / kvHeads;
  for (const repeated of [b.repeatedKeys, b.repeatedValues]) {
    if (!repeated) continue;
    const expanded = repeated.producer?.input(0);
    const shapes = [expanded?.producer?.input(0).shape, expanded?.shape, repeated.shape];
    const expectedShapes = [[kvHeads, 1], [kvHeads, groupSize], [heads]].map((middle) => [
      batch,
      ...middle,
      total,
      headSize,
    ]);
    if (!shapes.every((shape, i) => isSameShape(shape, expectedShapes[i]))) {
      return decline`${repeated} does not repeat each KV head in place: it is expanded to ${expanded?.shape}`;
    }
  }
  return Number.isInteger(groupSize)
    ? kvHeads
    : decline`${heads} heads is not a multiple of ${kvHeads} KV heads`;
}

function readMask(attention: Attention, past: Dim, context: RewriteContext): MaskInfo | Decline {
  const { mask, isCausal, batch, heads, tokens } = attention;
  if (!mask) return isCausal ? {} : decline`there is no mask, so the attention is bidirectional`;
  if (isCausal) return decline`the operator is causal and also has a mask`;
  const maskInfo = context.once(mask, analyzeMask);
  if (maskInfo instanceof Decline) return maskInfo;
  const scores = [batch, heads, tokens, addDims(past, tokens)];
  const isCompatible = maskInfo.shape.every(
    (dim, axis) => isSameDim(dim, scores[axis]) || (axis < 2 && dim === 1),
  );
  return isCompatible
    ? maskInfo
    : decline`the mask's shape, ${maskInfo.shape}, is not that of the scores, ${scores}`;
}

/** The output as [B, S, N · H], the present keys and the present values. */
export function buildGqa(
  op: GraphBuilder["op"],
  attention: Attention,
  context: RewriteContext,
): Value[] | Decline {
  const { query, key, value, pastKey, pastValue, batch, heads, kvHeads, tokens, headSize, scale, softcap } =
    attention;
  if (headSize % 8 !== 0) return decline`the head size, ${headSize}, is not a multiple of 8`;
  const past = pastKey ? (pastKey.shape?.[2] ?? null) : 0;
  const cacheShape = [batch, kvHeads, past, headSize];
  // The model builder gives the head size a name. It can only be that of the rows that are appended.
  const isCache = (cache: Value | undefined): boolean =>
    isSameShape(
      cache?.shape?.map((dim, axis) => (axis === 3 && typeof dim !== "number" ? headSize : dim)),
      cacheShape,
    );
  if ((pastKey || pastValue) && ![pastKey, pastValue].every(isCache)) {
    return decline`the past keys are ${pastKey?.shape} and the past values ${pastValue?.shape}; both must be ${cacheShape}`;
  }
  const maskInfo = checkOpset(context) ?? readMask(attention, past, context);
  if (maskInfo instanceof Decline) return maskInfo;
  const lengths = buildLengths(context, maskInfo.paddingMask, { batch, total: addDims(past, tokens) });
  if (lengths instanceof Decline) return lengths;
  const outputs = op.GroupQueryAttention(
    query,
    key,
    value,
    pastKey,
    pastValue,
    lengths.seqlens,
    lengths.total,
    {
      num_heads: heads,
      kv_num_heads: kvHeads,
      scale,
      softcap: softcap || undefined,
      local_window_size: maskInfo.window ?? -1,
    },
  );
  for (const present of outputs.slice(1)) present.shape = cacheShape.with(2, addDims(past, tokens));
  return outputs;
}

export const fuseGqa = rule("group-query-attention", {
  variables: { ...sdpaVariables, ...cacheVariables },
  match: (op, v) => [matchAttention(op, v, ...matchRepeatedCache(op, v)), v.presentKey, v.presentValue],
  rewrite(op, b, context) {
    const sdpa = readSdpa(b);
    if (sdpa instanceof Decline) return sdpa;
    const { heads, headSize } = sdpa;
    const [batch, , tokens] = b.query.shape ?? [];
    const kvHeads = readKvHeads(b, [batch, heads, tokens, headSize]);
    if (kvHeads instanceof Decline) return kvHeads;
    if (b.isCausal && b.pastKey)
      return decline`is_causal counts positions from the first key, not from the end of the past`;
    const query = joinHeads(op, b.query, heads, headSize);
    const [key, value] = [b.key, b.value].map((x) => joinHeads(op, x, kvHeads, headSize));
    const isCausal = b.isCausal === 1;
    const outputs = buildGqa(
      op,
      { ...b, ...sdpa, query, key, value, kvHeads, batch, tokens, isCausal },
      context,
    );
    return outputs instanceof Decline
      ? outputs
      : outputs.with(0, splitHeads(op, outputs[0], heads, headSize));
  },
});
