import { checkOptionNames, type Schema } from "../core/arguments.js";
import { requireCounts } from "../core/error.js";
import type { FloatType } from "../core/floats.js";
import { FLOAT_TYPES } from "../core/floats.js";
import type { DeviceProfile } from "../core/profile.js";
import { type Program, ScratchLayout } from "../core/program.js";
import {
  type AttentionShape,
  checkArgument,
  checkHeadSize,
  checkShape,
  SHAPE_OPTIONS,
} from "./cached-attention.js";
import { createHeadTensor, HEAD_LAYOUTS, type HeadLayout, type HeadTensor } from "./head-tensor.js";
import { type AttentionWindow, createRangeList } from "./key-list.js";
import { createAttentionLaunches } from "./launches.js";
import type { ScoreShape } from "./logits.js";
import { createScoreLaunches, type ScoreStage } from "./scores.js";
import type { AttentionSpec } from "./spec.js";
import { createFixedSequence, createKeyLengthSequence } from "./uncached-sequence.js";

export interface AttentionOptions extends AttentionShape {
  /** The rows of `key` and `value`. */
  readonly keys: number;
  /** Head sizes are multiples of 4. @default headSize */
  readonly valueHeadSize?: number;
  /** Of `query` and `output`. @default "f32" */
  readonly type?: FloatType;
  /** Of `key` and `value`. @default type */
  readonly kvType?: FloatType;
  /** Of `query` and `output`. @default "BSNH" */
  readonly layout?: HeadLayout;
  /** Of `key` and `value`. @default layout */
  readonly kvLayout?: HeadLayout;
  /**
   * The key that the first query is aligned with. With `"keyLengths"`, that i32 operand, (batch), gives the number of
   * valid keys, and the last query is aligned with the last of them. @default 0
   */
  readonly offset?: number | "keyLengths";
  /** Causal attention is `{ right: 0 }`. @default every key */
  readonly reach?: AttentionWindow;
  /** @default 1 / sqrt(headSize) */
  readonly scale?: number;
  /** Logits become `softcap · tanh(x / softcap)`, before the bias and the mask. */
  readonly softcap?: number;
  /** The operand `bias`, added to the logits. Keys past its last dimension are masked. */
  readonly bias?: { readonly shape: ScoreShape; readonly type?: FloatType };
  /**
   * The i32 operand `mask`. Where it is 0, `penalty` (default −∞) is added. Keys past its last dimension are masked.
   */
  readonly mask?: { readonly shape: ScoreShape; readonly penalty?: number };
  /** Also write `scores`, f32 (batch, heads, tokens, keys). Masked keys have the logit −∞. */
  readonly scores?: ScoreStage;
}

export type AttentionOperand =
  "query" | "key" | "value" | "keyLengths" | "bias" | "mask" | "output" | "scores";

export const ATTENTION_OPTIONS: Schema<AttentionOptions> = {
  ...SHAPE_OPTIONS,
  keys: true,
  valueHeadSize: true,
  type: FLOAT_TYPES,
  kvType: FLOAT_TYPES,
  layout: HEAD_LAYOUTS,
  kvLayout: HEAD_LAYOUTS,
  offset: { keyLengths: true },
  reach: { left: true, right: true },
  scale: true,
  softcap: true,
  bias: { shape: true, type: FLOAT_TYPES },
  mask: { shape: true, penalty: true },
  scores: { scaled: true, capped: true, logits: true, probabilities: true },
};

const OPERATOR = "attention";

/**
 * softmax(q · kᵀ) · v with no cache and no rotary. A fully masked query gives zeros.
 */
export function attention(profile: DeviceProfile, options: AttentionOptions): Program<AttentionOperand> {
  const { batch, tokens, heads, kvHeads, keys, headSize, valueHeadSize = headSize, offset = 0 } = options;
  const { type = "f32", kvType = type, layout = "BSNH", kvLayout = layout, bias, mask, scores } = options;
  checkOptions(options);
  const queryCounts = { batch, heads, rows: tokens };
  const keyCounts = { batch, heads: kvHeads, rows: keys };
  const totalLength = Math.min(keys, bias?.shape[3] ?? keys, mask?.shape[3] ?? keys);
  const spec: AttentionSpec = {
    query: createHeadTensor("query", type, layout, { ...queryCounts, size: headSize }),
    output: createHeadTensor("output", type, layout, { ...queryCounts, size: valueHeadSize }),
    sequence:
      offset === "keyLengths"
        ? createKeyLengthSequence({ batch, tokens, totalLength })
        : createFixedSequence(offset, totalLength),
    sources: [
      {
        keys: createHeadTensor("key", kvType, kvLayout, { ...keyCounts, size: headSize }),
        values: createHeadTensor("value", kvType, kvLayout, { ...keyCounts, size: valueHeadSize }),
        list: createRangeList(totalLength, options.reach ?? {}),
      },
    ],
    logits: {
      scale: options.scale ?? 1 / Math.sqrt(headSize),
      softcap: options.softcap,
      bias: bias && { shape: bias.shape, type: bias.type ?? "f32" },
      mask: mask && { shape: mask.shape, penalty: mask.penalty ?? Number.NEGATIVE_INFINITY },
    },
  };
  const writeScores =
    scores &&
    ((queries: HeadTensor) =>
      createScoreLaunches(profile, spec, queries, {
        stage: scores,
        columnCount: keys,
        maskedValue: Number.NEGATIVE_INFINITY,
      }));
  const scratch = new ScratchLayout();
  const launches = createAttentionLaunches(profile, spec, scratch, writeScores);
  return { launches, scratchBytes: scratch.bytes } as Program<AttentionOperand>;
}

function checkOptions(options: AttentionOptions): void {
  const { batch, heads, tokens, keys, headSize, valueHeadSize = headSize, reach, softcap = 0 } = options;
  checkOptionNames(OPERATOR, options, ATTENTION_OPTIONS);
  checkShape(OPERATOR, options);
  checkHeadSize(OPERATOR, headSize, 4);
  checkHeadSize(OPERATOR, valueHeadSize, 4);
  requireCounts(OPERATOR, { keys });
  checkArgument(
    OPERATOR,
    (reach?.left ?? 0) >= 0 && (reach?.right ?? 0) >= 0,
    `reach.left (${reach?.left}) and reach.right (${reach?.right}) must not be negative`,
  );
  checkArgument(OPERATOR, softcap >= 0, `softcap must not be negative, got ${softcap}`);
  for (const name of ["bias", "mask"] as const) {
    const shape = options[name]?.shape;
    if (!shape) continue;
    const broadcasts = [batch, heads, tokens].every((dimension, axis) =>
      [1, dimension].includes(shape[axis]),
    );
    checkArgument(
      OPERATOR,
      broadcasts && shape[3] >= 1 && shape[3] <= keys,
      `${name}.shape [${shape}] does not broadcast to the score shape [${[batch, heads, tokens, keys]}]`,
    );
  }
}
