import { checkOperandNames, checkOptionNames } from "../core/arguments.js";
import type { ColumnRange } from "../core/columns.js";
import { GATED_RMS_NORM_OPTIONS, type GatedRmsNormOptions } from "../norm/gated-rms-norm.js";
import {
  CAUSAL_CONV_OPTIONS,
  type CausalConvOperand,
  type CausalConvOptions,
} from "../recurrent/causal-conv.js";
import {
  checkLinearAttentionOptions,
  countOutputHeads,
  getInputWidths,
  type LinearAttentionOperand,
  type LinearAttentionOptions,
} from "../recurrent/options.js";

/** The inputs by operand name, laid out as for the kernel. */
export type RecurrentInputs<Operand extends string> = {
  readonly [Name in Exclude<Operand, "y">]?: ArrayLike<number>;
};

export interface RecurrentOutputs {
  readonly y: Float64Array;
  /** The state after the last token. The input is not changed. */
  readonly state: Float64Array;
}

export function causalConvReference(
  options: CausalConvOptions,
  inputs: RecurrentInputs<CausalConvOperand>,
): RecurrentOutputs {
  checkOptionNames("causalConvReference", options, CAUSAL_CONV_OPTIONS);
  const { batchSize, tokenCount, channelCount, kernelSize, dilation = 1, columns = {} } = options;
  const { bias, inputGate, outputGate } = options;
  checkOperandNames("causalConvReference", inputs, {
    x: true,
    weight: true,
    state: true,
    bias,
    inputGate,
    outputGate,
  });
  const stateLength = (kernelSize - 1) * dilation;
  const state = Float64Array.from(inputs.state ?? []);
  const y = new Float64Array(batchSize * tokenCount * channelCount);
  const read = (name: keyof typeof columns, row: number, channel: number): number =>
    inputs[name]?.[getRowStart(row, channelCount, columns[name]) + channel] ?? 1;

  for (let sequence = 0; sequence < batchSize; sequence++) {
    for (let channel = 0; channel < channelCount; channel++) {
      const getStateIndex = (position: number): number =>
        options.stateLayout === "channels-last"
          ? (sequence * stateLength + position) * channelCount + channel
          : (sequence * channelCount + channel) * stateLength + position;
      const weights = readVector(inputs.weight, channel * kernelSize, kernelSize);
      const history = Array.from({ length: stateLength }, (_, position) => state[getStateIndex(position)]);
      for (let token = 0; token < tokenCount; token++) {
        const row = sequence * tokenCount + token;
        history.push(read("x", row, channel) * read("inputGate", row, channel));
        const taps = weights.map((_, tap) => history[token + tap * dilation]);
        const sum = dot(weights, taps) + (inputs.bias?.[channel] ?? 0);
        const activated = options.activation ? sum * sigmoid(sum) : sum;
        y[row * channelCount + channel] = activated * read("outputGate", row, channel);
      }
      for (const [position, value] of history.slice(tokenCount).entries())
        state[getStateIndex(position)] = value;
    }
  }
  return { y, state };
}

export function gatedRmsNormReference(
  options: GatedRmsNormOptions,
  inputs: RecurrentInputs<"x" | "gamma" | "gate">,
): { readonly y: Float64Array } {
  checkOptionNames("gatedRmsNormReference", options, GATED_RMS_NORM_OPTIONS);
  checkOperandNames("gatedRmsNormReference", inputs, { x: true, gamma: true, gate: true });
  const { rowCount, headCount, headSize, epsilon, activation, gateColumns } = options;
  const gamma = readVector(inputs.gamma, 0, headSize);
  const y = new Float64Array(rowCount * headCount * headSize);
  for (let row = 0; row < rowCount; row++) {
    for (let head = 0; head < headCount; head++) {
      const start = (row * headCount + head) * headSize;
      const x = readVector(inputs.x, start, headSize);
      const gateStart = getRowStart(row, headCount * headSize, gateColumns) + head * headSize;
      const rms = Math.sqrt(dot(x, x) / headSize + epsilon);
      for (const [i, z] of readVector(inputs.gate, gateStart, headSize).entries())
        y[start + i] = (x[i] / rms) * gamma[i] * (activation === "sigmoid" ? sigmoid(z) : z * sigmoid(z));
    }
  }
  return { y };
}

export function linearAttentionReference(
  options: LinearAttentionOptions,
  inputs: RecurrentInputs<LinearAttentionOperand>,
): RecurrentOutputs {
  checkLinearAttentionOptions("linearAttentionReference", options);
  const { batchSize, tokenCount, valueHeadCount, keyHeadSize, valueHeadSize, packedQkv, outputNorm } =
    options;
  checkOperandNames("linearAttentionReference", inputs, {
    query: true,
    key: !packedQkv,
    value: !packedQkv,
    state: true,
    decay: options.decay,
    beta: options.beta,
    gateParameters: options.activatesGates,
    gamma: outputNorm,
    gate: outputNorm,
  });
  const [rowCount, headCount] = [batchSize * tokenCount, countOutputHeads(options)];
  const scale = options.scale ?? keyHeadSize ** -0.5;
  const state = Float64Array.from(inputs.state ?? []);
  const y = new Float64Array(rowCount * headCount * valueHeadSize);

  for (let row = 0; row < rowCount; row++) {
    for (let head = 0; head < valueHeadCount; head++) {
      const { queries, key, value, decays, beta } = readHeadInputs(options, inputs, row, head);
      const stateStart = (Math.floor(row / tokenCount) * valueHeadCount + head) * keyHeadSize * valueHeadSize;
      for (let column = 0; column < valueHeadSize; column++) {
        const getIndex = (i: number): number => stateStart + i * valueHeadSize + column;
        const decayed = decays.map((decay, i) => decay * state[getIndex(i)]);
        const delta = beta === undefined ? value[column] : beta * (value[column] - dot(decayed, key));
        const updated = decayed.map((element, i) => element + key[i] * delta);
        for (const [i, element] of updated.entries()) state[getIndex(i)] = element;
        for (const [index, query] of queries.entries())
          y[(row * headCount + head * queries.length + index) * valueHeadSize + column] =
            scale * dot(updated, query);
      }
    }
  }
  if (!outputNorm) return { y, state };
  const norm = { ...outputNorm, rowCount, headCount, headSize: valueHeadSize };
  return { ...gatedRmsNormReference(norm, { x: y, gamma: inputs.gamma, gate: inputs.gate }), state };
}

/** What one value head takes from one token. `decays` has eᵍ for each key channel. */
function readHeadInputs(
  options: LinearAttentionOptions,
  inputs: RecurrentInputs<LinearAttentionOperand>,
  row: number,
  head: number,
): { queries: number[][]; key: number[]; value: number[]; decays: number[]; beta: number | undefined } {
  const { queryHeadCount, keyHeadCount, valueHeadCount, keyHeadSize, valueHeadSize, l2Norm, columns } =
    options;
  const widths = getInputWidths(options);
  const offsets = { query: 0, key: widths.query, value: widths.query + widths.key };
  const readHead = (name: keyof typeof offsets, index: number, size: number): number[] =>
    options.packedQkv
      ? readVector(inputs.query, row * (offsets.value + widths.value) + offsets[name] + index * size, size)
      : readVector(inputs[name], row * widths[name] + index * size, size);
  const normalize = (x: number[]): number[] => {
    const norm = l2Norm ? Math.sqrt(dot(x, x) + l2Norm.epsilon) : 1;
    return x.map((element) => (norm === 0 ? 0 : element / norm));
  };
  const readGate = (name: "decay" | "beta", column: number): number | undefined =>
    inputs[name]?.[getRowStart(row, widths[name], columns?.[name]) + column];
  const getLogDecay = (channel: number): number => {
    const a = readGate("decay", options.decay === "channel" ? head * keyHeadSize + channel : head) ?? 0;
    if (!inputs.gateParameters) return a;
    return (
      inputs.gateParameters[valueHeadCount + head] * Math.log1p(Math.exp(a + inputs.gateParameters[head]))
    );
  };
  const firstQueryHead = Math.floor((head * queryHeadCount) / valueHeadCount);
  const b = readGate("beta", options.beta === "shared" ? 0 : head);
  return {
    queries: Array.from({ length: countOutputHeads(options) / valueHeadCount }, (_, index) =>
      normalize(readHead("query", firstQueryHead + index, keyHeadSize)),
    ),
    key: normalize(readHead("key", Math.floor(head / (valueHeadCount / keyHeadCount)), keyHeadSize)),
    value: readHead("value", head, valueHeadSize),
    decays: Array.from({ length: keyHeadSize }, (_, channel) => Math.exp(getLogDecay(channel))),
    beta: b !== undefined && options.activatesGates ? sigmoid(b) : b,
  };
}

function getRowStart(row: number, width: number, range: ColumnRange | undefined): number {
  return range ? row * range.rowStride + range.offset : row * width;
}

function readVector(values: ArrayLike<number> | undefined, start: number, length: number): number[] {
  return Array.from({ length }, (_, i) => values?.[start + i] ?? Number.NaN);
}

function dot(a: readonly number[], b: readonly number[]): number {
  return a.reduce((sum, element, i) => sum + element * b[i], 0);
}

function sigmoid(x: number): number {
  return 1 / (1 + Math.exp(-x));
}
