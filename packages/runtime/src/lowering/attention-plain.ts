import {
  computeStrides,
  elementCount,
  isFloat,
  type PlainAttentionInfo,
  readAttention,
  readMultiHeadAttention,
} from "@longspan/ir";
import { type AttentionOptions, attention, roundUp, type ScoreShape } from "@longspan/kernels-webgpu";
import type { Lowering, LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { defineOnnxOperators } from "./define-operator.js";
import { emitBroadcast, emitFilled, emitMap, getContiguousView } from "./views.js";

const STAGES = ["scaled", "capped", "logits", "probabilities"] as const;
const QKV = ["query", "key", "value"];
const SCORES_OUTPUT = 3;

const lowerAttention: Lowering = {
  lower(context) {
    const info = readAttention(context.node, context.inputs);
    const attentionMask = context.optionalInput("attn_mask");
    if (attentionMask?.shape.length === 0) context.unsupported("a scalar attn_mask");
    const mask = attentionMask?.dtype === "bool" ? attentionMask : undefined;
    const bias = attentionMask && !mask ? emitFloatCast(context, attentionMask) : undefined;
    const keyLengths = context.optionalInput("nonpad_kv_seqlen");
    const [query, key, value] = QKV.map((name) => context.input(name));
    emitAttention(
      context,
      info,
      { query, key, value, bias, mask, keyLengths },
      {
        offset: keyLengths ? "keyLengths" : info.pastLength,
        reach: { left: info.leftWindow, right: info.causal ? 0 : info.rightWindow },
        softcap: info.softcap,
        mask: mask && { shape: toScoreShape(mask.shape) },
        scores: STAGES[info.qkOutputMode],
      },
    );
  },
};

const lowerMultiHeadAttention: Lowering = {
  lower(context) {
    const info = readMultiHeadAttention(context.node, context.inputs);
    const { batch, tokens, total } = info;
    const [query, key, value] = addProjectionBias(context, info, context.optionalInput("bias"));
    const padding = context.optionalInput("key_padding_mask");
    const mask = padding?.shape.length === 1 ? emitLengthMask(context, padding, total) : padding;
    const bias = context.optionalInput("attention_bias");
    emitAttention(
      context,
      info,
      { query, key, value, bias, mask },
      {
        offset: info.pastLength,
        // As in ONNX Runtime, a single query attends to every key.
        reach: info.causal && tokens > 1 ? { right: 0 } : undefined,
        mask: mask && {
          shape: [batch, 1, mask.shape.length === 3 ? tokens : 1, total],
          penalty: info.maskFilterValue,
        },
        scores: "logits",
      },
    );
  },
};

type Operands = Record<"query" | "key" | "value", DeviceTensor> &
  Partial<Record<"bias" | "mask" | "keyLengths", DeviceTensor>>;

function emitAttention(
  context: LoweringContext,
  info: PlainAttentionInfo,
  operands: Operands,
  options: Pick<AttentionOptions, "offset" | "reach" | "softcap" | "mask" | "scores">,
): void {
  const { batch, tokens, heads, kvHeads, total, layout, scale, headSize, valueHeadSize } = info;
  const hasPresent = info.hasPast || context.outputs[1] !== undefined;
  const key = hasPresent ? emitPresent(context, info, operands.key, 1) : operands.key;
  const value = hasPresent ? emitPresent(context, info, operands.value, 2) : operands.value;
  const scores = context.optionalOutput(SCORES_OUTPUT);
  // The kernel takes channels four at a time; zero padding changes no dot product.
  const [paddedSize, paddedValueSize] = [roundUp(headSize, 4), roundUp(valueHeadSize, 4)];
  const output = context.output();
  const paddedOutput =
    paddedValueSize === valueHeadSize
      ? output
      : context.temporary({ dtype: output.dtype, shape: [batch * heads * tokens, paddedValueSize] });
  const program = context.program(attention, {
    ...options,
    batch,
    tokens,
    heads,
    kvHeads,
    keys: total,
    headSize: paddedSize,
    valueHeadSize: paddedValueSize,
    layout,
    kvLayout: hasPresent ? "BNSH" : info.keyLayout,
    scale,
    bias: operands.bias && { shape: toScoreShape(operands.bias.shape) },
    scores: scores && options.scores,
  });
  context.emit(program, {
    ...operands,
    query: padHeads(context, operands.query, headSize),
    key: padHeads(context, key, headSize),
    value: padHeads(context, value, valueHeadSize),
    output: paddedOutput,
    scores,
  });
  if (paddedOutput === output) return;
  const shape = [batch * heads * tokens, valueHeadSize];
  emitMap(
    context,
    "Identity",
    shape,
    [getContiguousView(paddedOutput)],
    getContiguousView({ ...output, shape }),
  );
}

/** The past followed by the new rows, as (batch, heads, rows, size). */
function emitPresent(
  context: LoweringContext,
  { batch, kvHeads, newKeyCount, pastLength, total, keyLayout, headSize, valueHeadSize }: PlainAttentionInfo,
  newRows: DeviceTensor,
  outputSlot: 1 | 2,
): DeviceTensor {
  const size = outputSlot === 1 ? headSize : valueHeadSize;
  const type = { dtype: newRows.dtype, shape: [batch, kvHeads, total, size] };
  const present = getContiguousView(context.optionalOutput(outputSlot) ?? context.temporary(type));
  const past = context.optionalInput(outputSlot === 1 ? "past_key" : "past_value");
  if (past) emitMap(context, "Identity", past.shape, [getContiguousView(past)], present);
  const shape = [batch, kvHeads, newKeyCount, size];
  const strides =
    keyLayout === "BNSH" ? computeStrides(shape) : [newKeyCount * kvHeads * size, size, kvHeads * size, 1];
  emitMap(context, "Identity", shape, [{ tensor: newRows, strides }], {
    ...present,
    offset: pastLength * size,
  });
  return present.tensor;
}

function padHeads(context: LoweringContext, tensor: DeviceTensor, size: number): DeviceTensor {
  if (size % 4 === 0) return tensor;
  const shape = [elementCount(tensor.shape) / size, size];
  const padded = emitFilled(context, { dtype: tensor.dtype, shape: [shape[0], roundUp(size, 4)] }, 0);
  emitMap(context, "Identity", shape, [getContiguousView({ ...tensor, shape })], getContiguousView(padded));
  return padded;
}

/** Keys and values that come as (batch, heads, rows, size) are a cache, and already hold their bias. */
function addProjectionBias(
  context: LoweringContext,
  { heads, headSize }: PlainAttentionInfo,
  bias: DeviceTensor | undefined,
): DeviceTensor[] {
  return QKV.map((name, index) => {
    const x = context.input(name);
    if (!bias || x.shape.length === 4) return x;
    const sum = context.temporary(x);
    const biasSlice = { tensor: bias, strides: [0, 0, 1], offset: index * heads * headSize };
    emitMap(context, "Add", x.shape, [getContiguousView(x), biasSlice], getContiguousView(sum));
    return sum;
  });
}

function emitLengthMask(context: LoweringContext, lengths: DeviceTensor, total: number): DeviceTensor {
  const mask = context.temporary({ dtype: "bool", shape: [lengths.shape[0], total] });
  emitMap(
    context,
    "Less",
    mask.shape,
    [{ strides: [0, 1] }, { tensor: lengths, strides: [1, 0] }],
    getContiguousView(mask),
  );
  return mask;
}

function emitFloatCast(context: LoweringContext, tensor: DeviceTensor): DeviceTensor {
  if (isFloat(tensor.dtype)) return tensor;
  return emitBroadcast(
    context,
    "Identity",
    [tensor],
    context.temporary({ dtype: "float32", shape: tensor.shape }),
  );
}

function toScoreShape(shape: readonly number[]): ScoreShape {
  const [batch, heads, tokens, keys] = [1, 1, 1, ...shape].slice(-4);
  return [batch, heads, tokens, keys];
}

export const plainAttentionOperators = defineOnnxOperators({
  Attention: lowerAttention,
  MultiHeadAttention: lowerMultiHeadAttention,
});
