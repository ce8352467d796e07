// Scaled dot-product attention, softmax(scale · Q Kᵀ + mask) V, as exporters decompose it.

import { isSameShape, type Value } from "@longspan/ir";
import { isLastAxis } from "../analysis/types.js";
import { Decline, decline } from "../engine/decline.js";
import { absentOr, anything, either, maybe, type Pattern, type PatternOps } from "../engine/pattern.js";
import { type Bindings, rule, type Variables } from "../engine/rule.js";
import { capture } from "../engine/variables.js";
import { checkOpset, joinHeads, splitHeads } from "./layout.js";
import { checkFusedType } from "./norms.js";
import { matchOptionalCast } from "./patterns.js";

const optionalValue = capture.optional(capture.value);
const factor = capture.optional(capture.scalar);

export const sdpaVariables = {
  query: capture.value,
  mask: optionalValue,
  queryMultiplier: factor,
  queryDivisor: factor,
  keyMultiplier: factor,
  keyDivisor: factor,
  scoreMultiplier: factor,
  scoreDivisor: factor,
  capMultiplier: factor,
  capDivisor: factor,
  cap: factor,
  softmax: optionalValue,
  softmaxAxis: capture.int(-1),
  nanGuard: optionalValue,
  scaleAttribute: capture.float(),
  softcapAttribute: capture.float(0),
  isCausal: capture.int(0),
};

type SdpaVariables = Variables<typeof sdpaVariables>;

/** The query is [B, N, S, H]; `keys` and `values` are [B, N, T, H]. */
export function matchDecomposedAttention(
  op: PatternOps,
  v: SdpaVariables,
  keys: Pattern,
  values: Pattern,
): Pattern {
  const matchScaled = (x: Pattern, multiplier: Pattern, divisor: Pattern): Pattern =>
    either(op.Mul(x, multiplier), op.Div(x, divisor), x);
  const transposedKeys = matchScaled(
    op.Transpose(keys, { perm: [0, 1, 3, 2] }),
    v.keyMultiplier,
    v.keyDivisor,
  );
  const rawScores = op.MatMul(matchScaled(v.query, v.queryMultiplier, v.queryDivisor), transposedKeys);
  const scores = matchScaled(rawScores, v.scoreMultiplier, v.scoreDivisor);
  const capped = maybe(scores, (x) => op.Mul(op.Tanh(matchScaled(x, v.capMultiplier, v.capDivisor)), v.cap));
  const masked = maybe(capped, (x) => op.Add(x, v.mask));
  const softmax = v.softmax.as(op.Softmax(matchOptionalCast(op, masked), { axis: v.softmaxAxis }));
  const weights = maybe(matchOptionalCast(op, softmax), (p) => v.nanGuard.as(op.Where(op.IsNaN(p), 0, p)));
  return op.MatMul(weights, values);
}

/** The same, or the standard Attention operator without past inputs. */
export function matchAttention(op: PatternOps, v: SdpaVariables, keys: Pattern, values: Pattern): Pattern {
  const [standard] = op.Attention(v.query, keys, values, v.mask, {
    scale: v.scaleAttribute,
    softcap: v.softcapAttribute,
    is_causal: v.isCausal,
    q_num_heads: anything,
    kv_num_heads: anything,
    softmax_precision: anything,
    qk_matmul_output_mode: absentOr(0),
  });
  return either(matchDecomposedAttention(op, v, keys, values), standard);
}

export interface Sdpa {
  heads: number;
  headSize: number;
  scale: number;
  /** 0 for none. */
  softcap: number;
}

/** Merges the constant factors: cap · tanh(c · x) is cap · tanh((c · cap · x) / cap). */
export function readSdpa(b: Bindings<typeof sdpaVariables>): Sdpa | Decline {
  const [, heads, , headSize] = b.query.shape ?? [];
  if (b.query.shape?.length !== 4 || typeof heads !== "number" || typeof headSize !== "number") {
    return decline`the query has shape ${b.query.shape}; [batch, heads, tokens, size] with fixed heads and size is required`;
  }
  const failure = checkFusedType(b.query);
  if (failure) return failure;
  if (!b.softmax) {
    return { heads, headSize, scale: b.scaleAttribute ?? headSize ** -0.5, softcap: b.softcapAttribute };
  }
  if (!isLastAxis(b.softmaxAxis, b.query))
    return decline`the softmax is over axis ${b.softmaxAxis}, not over the keys`;
  const multiplyAll = (factors: (number | undefined)[]): number =>
    factors.reduce<number>((all, one = 1) => all * one, 1);
  const scale =
    multiplyAll([b.queryMultiplier, b.keyMultiplier, b.scoreMultiplier, b.capMultiplier, b.cap]) /
    multiplyAll([b.queryDivisor, b.keyDivisor, b.scoreDivisor, b.capDivisor]);
  if (!(scale > 0 && scale < Number.POSITIVE_INFINITY) || (b.cap ?? 1) <= 0)
    return decline`the scale is ${scale}`;
  return { heads, headSize, scale, softcap: b.cap ?? 0 };
}

/** Whether `mask` is [B or 1, N or 1, S, T], as an attention bias must be. */
function matchesScoreShape({ shape = [] }: Value, query: Value, keys: Value): boolean {
  const scores = [...(query.shape?.slice(0, 3) ?? []), keys.shape?.[2] ?? null];
  return isSameShape(
    shape,
    scores.map((dim, axis) => (axis < 2 && shape[axis] === 1 ? 1 : dim)),
  );
}

/** Attention that GroupQueryAttention cannot express → MultiHeadAttention, with the mask kept as its bias. */
export const fuseAttention = rule("attention", {
  variables: { ...sdpaVariables, keys: capture.value, values: capture.value },
  match: (op, variables) => matchDecomposedAttention(op, variables, variables.keys, variables.values),
  rewrite(op, bindings, context) {
    const { query, keys, values, mask, nanGuard } = bindings;
    const sdpa = checkOpset(context) ?? readSdpa(bindings);
    if (sdpa instanceof Decline) return sdpa;
    const { heads, headSize, scale, softcap } = sdpa;
    if (softcap) return decline`MultiHeadAttention has no softcap`;
    if (nanGuard && mask)
      return decline`${nanGuard} zeroes rows that are fully masked; MultiHeadAttention does not`;
    const expected = query.shape?.with(2, keys.shape?.[2] ?? null);
    if (!isSameShape(keys.shape, expected) || !isSameShape(values.shape, expected)) {
      return decline`keys of shape ${keys.shape} and values of shape ${values.shape} do not fit a query of ${query.shape}`;
    }
    if (mask && !matchesScoreShape(mask, query, keys))
      return decline`the mask's shape, ${mask.shape}, is not that of the scores`;
    const [q, k, v] = [query, keys, values].map((x) => joinHeads(op, x, heads, headSize));
    const [output] = op.MultiHeadAttention(q, k, v, undefined, undefined, mask, { num_heads: heads, scale });
    return splitHeads(op, output, heads, headSize);
  },
});
