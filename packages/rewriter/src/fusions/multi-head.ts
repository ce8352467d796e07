// MultiHeadAttention under a causal mask → GroupQueryAttention.

import { isSameShape } from "@longspan/ir";
import { Decline, decline } from "../engine/decline.js";
import { anything, either, type Pattern, type PatternOps } from "../engine/pattern.js";
import { type Bindings, rule, type Variables } from "../engine/rule.js";
import { capture } from "../engine/variables.js";
import { type Attention, buildGqa, cacheVariables, matchRepeatedCache, readKvHeads } from "./gqa.js";
import { joinHeads } from "./layout.js";
import { checkFusedType } from "./norms.js";
import { matchReshape, SWAP_HEADS } from "./patterns.js";

const multiHeadVariables = {
  query: capture.value,
  mask: capture.optional(capture.value),
  heads: capture.int(1),
  scale: capture.float(0),
  unidirectional: capture.int(0),
};

function matchMultiHead(
  op: PatternOps,
  v: Variables<typeof multiHeadVariables>,
  inputs: (Pattern | undefined)[],
): Pattern[] {
  const [key, value, pastKey, pastValue] = inputs;
  const attributes = {
    num_heads: v.heads,
    scale: v.scale,
    unidirectional: v.unidirectional,
    mask_filter_value: anything,
  };
  return op.MultiHeadAttention(
    v.query,
    key,
    value,
    undefined,
    undefined,
    v.mask,
    pastKey,
    pastValue,
    attributes,
  );
}

type MultiHead = Omit<Attention, "key" | "value" | "pastKey" | "pastValue" | "kvHeads">;

function readMultiHead(b: Bindings<typeof multiHeadVariables>): MultiHead | Decline {
  const { query, mask, heads } = b;
  const [batch, tokens, width] = query.shape?.length === 3 ? query.shape : [];
  if (typeof width !== "number")
    return decline`the query's shape, ${query.shape}, is not [batch, tokens, fixed width]`;
  const headSize = width / heads;
  const scale = b.scale || headSize ** -0.5;
  const isCausal = b.unidirectional === 1;
  return (
    checkFusedType(query) ?? { query, mask, heads, headSize, batch, tokens, scale, softcap: 0, isCausal }
  );
}

/** MultiHeadAttention that keeps the cache itself, so has as many KV heads as heads. */
export const convertMultiHeadToGqa = rule("multi-head-to-group-query", {
  variables: {
    ...multiHeadVariables,
    key: capture.value,
    value: capture.value,
    pastKey: capture.value,
    pastValue: capture.value,
  },
  match(op, v) {
    const [output, presentKey, presentValue] = matchMultiHead(op, v, [
      v.key,
      v.value,
      v.pastKey,
      v.pastValue,
    ]);
    return [output, presentKey, presentValue];
  },
  rewrite(op, b, context) {
    const attention = readMultiHead(b);
    if (attention instanceof Decline) return attention;
    if (![b.key, b.value].every((x) => isSameShape(x.shape, b.query.shape))) {
      return decline`the new keys are ${b.key.shape} and the new values ${b.value.shape}; both must be ${b.query.shape}`;
    }
    return buildGqa(op, { ...b, ...attention, kvHeads: b.heads }, context);
  },
});

/** MultiHeadAttention over a cache that is appended to and repeated outside it. */
export const convertRepeatedMultiHeadToGqa = rule("repeated-multi-head-to-group-query", {
  variables: { ...multiHeadVariables, ...cacheVariables },
  match(op, v) {
    const joined = matchRepeatedCache(op, v).map((x) =>
      either(matchReshape(op, op.Transpose(x, { perm: SWAP_HEADS })), x),
    );
    return [matchMultiHead(op, v, joined)[0], v.presentKey, v.presentValue];
  },
  rewrite(op, b, context) {
    const attention = readMultiHead(b);
    if (attention instanceof Decline) return attention;
    const { batch, heads, tokens, headSize } = attention;
    const kvHeads = readKvHeads(b, [batch, heads, tokens, headSize]);
    if (kvHeads instanceof Decline) return kvHeads;
    if (attention.isCausal && b.pastKey)
      return decline`unidirectional does not account for a cache outside the operator`;
    const [key, value] = [b.key, b.value].map((x) => joinHeads(op, x, kvHeads, headSize));
    return buildGqa(op, { ...b, ...attention, key, value, kvHeads }, context);
  },
});
