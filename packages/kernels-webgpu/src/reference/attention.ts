import type { AttentionOptions } from "../attention/attention.js";
import { ATTENTION_OPTIONS } from "../attention/attention.js";
import type { HeadLayout } from "../attention/head-tensor.js";
import type { ScoreShape } from "../attention/logits.js";
import { checkOperandNames, checkOptionNames } from "../core/arguments.js";

export interface AttentionInputs {
  readonly query: ArrayLike<number>;
  readonly key: ArrayLike<number>;
  readonly value: ArrayLike<number>;
  readonly keyLengths?: ArrayLike<number>;
  readonly bias?: ArrayLike<number>;
  readonly mask?: ArrayLike<number>;
}

export interface AttentionOutputs {
  readonly output: Float64Array;
  /** (batch, heads, tokens, keys), at the stage that the options name, or else as probabilities. */
  readonly scores: Float64Array;
}

export function attentionReference(options: AttentionOptions, inputs: AttentionInputs): AttentionOutputs {
  checkOptionNames("attentionReference", options, ATTENTION_OPTIONS);
  checkOperandNames("attentionReference", inputs, {
    query: true,
    key: true,
    value: true,
    keyLengths: options.offset === "keyLengths",
    bias: options.bias,
    mask: options.mask,
  });
  const { batch, tokens, heads, kvHeads, keys, headSize, valueHeadSize = headSize, offset = 0 } = options;
  const { layout = "BSNH", kvLayout = layout, scale = 1 / Math.sqrt(headSize), bias, mask } = options;
  const { left = Number.POSITIVE_INFINITY, right = Number.POSITIVE_INFINITY } = options.reach ?? {};
  const [query, key, value] = [inputs.query, inputs.key, inputs.value].map((x) => Float64Array.from(x));
  const output = new Float64Array(batch * heads * tokens * valueHeadSize);
  const scores = new Float64Array(batch * heads * tokens * keys);

  for (const [b, h, s] of listQueryIndices(options)) {
    const g = Math.floor(h / (heads / kvHeads));
    const length = inputs.keyLengths?.[b] ?? keys;
    const queryPosition = s + (offset === "keyLengths" ? length - tokens : offset);
    const end = Math.min(length, queryPosition + right + 1, bias?.shape[3] ?? keys, mask?.shape[3] ?? keys);
    const q = getHeadRow(query, layout, [heads, tokens, headSize], [b, h, s]);
    const columns = range(0, keys);
    const scaled = columns.map(
      (j) => scale * dot(q, getHeadRow(key, kvLayout, [kvHeads, keys, headSize], [b, g, j])),
    );
    const capped = scaled.map((x) => applySoftcap(x, options.softcap));
    const logits = capped.map((x, j) => {
      if (j < queryPosition - left || j >= end) return Number.NEGATIVE_INFINITY;
      const isMasked = mask && broadcastAt(inputs.mask, mask.shape, [b, h, s, j]) === 0;
      const penalty = isMasked ? (mask.penalty ?? Number.NEGATIVE_INFINITY) : 0;
      return x + (bias ? broadcastAt(inputs.bias, bias.shape, [b, h, s, j]) : 0) + penalty;
    });
    const probabilities = softmaxWithSink(logits);
    const values = columns.map((j) => getHeadRow(value, kvLayout, [kvHeads, keys, valueHeadSize], [b, g, j]));
    addWeighted(getHeadRow(output, layout, [heads, tokens, valueHeadSize], [b, h, s]), probabilities, values);
    const stages = { scaled, capped, logits, probabilities };
    scores.set(stages[options.scores ?? "probabilities"], ((b * heads + h) * tokens + s) * keys);
  }
  return { output, scores };
}

/** Every (batch, head, token). */
export function listQueryIndices({
  batch,
  heads,
  tokens,
}: Pick<AttentionOptions, "batch" | "heads" | "tokens">): number[][] {
  return range(0, batch).flatMap((b) =>
    range(0, heads).flatMap((h) => range(0, tokens).map((s) => [b, h, s])),
  );
}

export function range(start: number, end: number): number[] {
  return Array.from({ length: Math.max(end - start, 0) }, (_, i) => start + i);
}

/** A view of one head's channels. */
export function getHeadRow(
  tensor: Float64Array,
  layout: HeadLayout,
  [heads, rows, size]: readonly number[],
  [batch, head, row]: readonly number[],
): Float64Array {
  const index = layout === "BSNH" ? (batch * rows + row) * heads + head : (batch * heads + head) * rows + row;
  return tensor.subarray(index * size, (index + 1) * size);
}

export function broadcastAt(
  values: ArrayLike<number> = [],
  shape: ScoreShape,
  at: readonly number[],
): number {
  return values[shape.reduce((index, dimension, axis) => index * dimension + (at[axis] % dimension), 0)];
}

export function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

export function applySoftcap(x: number, softcap = 0): number {
  return softcap > 0 ? softcap * Math.tanh(x / softcap) : x;
}

/** The sink is included in the sum, but gets no probability. With nothing visible, all are 0. */
export function softmaxWithSink(logits: readonly number[], sink = Number.NEGATIVE_INFINITY): number[] {
  const maxLogit = logits.reduce((a, b) => Math.max(a, b), sink);
  if (maxLogit === Number.NEGATIVE_INFINITY) return logits.map(() => 0);
  const weights = logits.map((x) => Math.exp(x - maxLogit));
  const sum = weights.reduce((a, b) => a + b, Math.exp(sink - maxLogit));
  return weights.map((weight) => weight / sum);
}

export function addWeighted(
  target: Float64Array,
  weights: readonly number[],
  rows: readonly Float64Array[],
): void {
  for (const [j, weight] of weights.entries()) {
    for (let d = 0; weight !== 0 && d < target.length; d++) target[d] += weight * rows[j][d];
  }
}
