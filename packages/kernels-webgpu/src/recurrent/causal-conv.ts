import { activations } from "../core/activations.js";
import { checkOptionNames, type Schema } from "../core/arguments.js";
import { bindColumns, COLUMN_RANGE, type ColumnRange } from "../core/columns.js";
import { KernelError, requireCounts } from "../core/error.js";
import { sliceOperand } from "../core/floats.js";
import { createLaunch } from "../core/launch.js";
import { ceilDiv } from "../core/math.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Program } from "../core/program.js";
import type { ShaderModule } from "../core/shader-module.js";
import { unroll } from "../core/unroll.js";
import { countElementWorkgroups, forEachElement } from "../tensor/grid.js";

export interface CausalConvOptions {
  readonly batchSize: number;
  readonly tokenCount: number;
  readonly channelCount: number;
  /** K. The operand `weight` is [channelCount, K]. */
  readonly kernelSize: number;
  /** The distance between taps. The state holds the last (K − 1) · dilation inputs. @default 1 */
  readonly dilation?: number;
  /** Whether `state` is [batch, channels, length] or [batch, length, channels]. @default "channels-first" */
  readonly stateLayout?: "channels-first" | "channels-last";
  /** Adds the operand `bias` [channelCount] before the activation. */
  readonly bias?: boolean;
  readonly activation?: "silu";
  /** Multiplies `x` by the operand `inputGate` first. The state holds the products. */
  readonly inputGate?: boolean;
  /** Multiplies the result by the operand `outputGate` last. */
  readonly outputGate?: boolean;
  /** The inputs that are columns of a wider operand, such as the output of a stacked projection. */
  readonly columns?: {
    readonly x?: ColumnRange;
    readonly inputGate?: ColumnRange;
    readonly outputGate?: ColumnRange;
  };
}

export const CAUSAL_CONV_OPTIONS: Schema<CausalConvOptions> = {
  batchSize: true,
  tokenCount: true,
  channelCount: true,
  kernelSize: true,
  dilation: true,
  stateLayout: { "channels-first": true, "channels-last": true },
  bias: true,
  activation: { silu: true },
  inputGate: true,
  outputGate: true,
  columns: { x: COLUMN_RANGE, inputGate: COLUMN_RANGE, outputGate: COLUMN_RANGE },
};

export type CausalConvOperand = "x" | "weight" | "bias" | "inputGate" | "outputGate" | "state" | "y";

/** A thread keeps this many earlier inputs in registers. */
const MAX_STATE_LENGTH = 256;
/** Each tile loads its weights and earlier inputs again. */
const MIN_TILE_TOKENS = 16;

/**
 * A depthwise causal convolution: y[t, c] = bias[c] + Σⱼ weight[c, j] · x[t − (K − 1 − j) · dilation, c]. `x`, `y` and
 * the gates are [batch, tokens, channels]. `state` provides the inputs before the first token, and is updated in
 * place. With K = 1 there is no state. All operands are f32.
 */
export function causalConv(_profile: DeviceProfile, options: CausalConvOptions): Program<CausalConvOperand> {
  checkOptionNames("causal-conv", options, CAUSAL_CONV_OPTIONS);
  const { batchSize, tokenCount, channelCount, kernelSize, dilation = 1, columns = {} } = options;
  const { bias, activation, inputGate, outputGate } = options;
  requireCounts("causal-conv", { batchSize, tokenCount, channelCount, kernelSize, dilation });
  const stateLength = (kernelSize - 1) * dilation;
  if (stateLength > MAX_STATE_LENGTH) {
    throw new KernelError(
      "limit-exceeded",
      `causal-conv: (kernelSize - 1) * dilation must be at most ${MAX_STATE_LENGTH}, got ${stateLength}.`,
    );
  }
  // A thread takes one channel of a tile of tokens. No tile is shorter than the state, so only the thread of the first
  // tile reads the state, and that thread can overwrite it.
  const tileTokens = Math.max(MIN_TILE_TOKENS, stateLength);
  const tileCount = ceilDiv(tokenCount, tileTokens);
  const count = batchSize * tileCount * channelCount;
  const shape = [batchSize * tokenCount, channelCount] as const;
  const launch = createLaunch<CausalConvOperand>("causal-conv", countElementWorkgroups(count), {
    imports: [
      forEachElement,
      activation && activations,
      bindColumns("x", shape, columns.x),
      inputGate ? bindColumns("inputGate", shape, columns.inputGate) : undefined,
      outputGate ? bindColumns("outputGate", shape, columns.outputGate) : undefined,
      stateLength > 0 ? createStateModule(options, stateLength) : undefined,
    ],
    read: {
      weight: ["f32", sliceOperand("weight", channelCount * kernelSize)],
      bias: bias ? ["f32", sliceOperand("bias", channelCount)] : undefined,
    },
    write: { y: ["f32", sliceOperand("y", shape[0] * channelCount)] },
    uniforms: {
      u32: {
        count,
        token_count: tokenCount,
        channel_count: channelCount,
        tile_count: tileCount,
        tile_tokens: tileTokens,
      },
    },
    source: /* wgsl */ `
      fn load_input(row: u32, channel: u32) -> f32 {
        return load_x(row, channel) ${inputGate ? "* load_inputGate(row, channel)" : ""};
      }
      fn each(i: u32) {
        let channel = i % u.channel_count;
        let first_token = i / u.channel_count % u.tile_count * u.tile_tokens;
        let sequence = i / u.channel_count / u.tile_count;
        let initial_sum = ${bias ? "bias[channel]" : "0f"};
        ${unroll(kernelSize, (j) => `let weight${j} = weight[channel * ${kernelSize}u + ${j}u];`)}
        ${unroll(stateLength, (j) => `var input${j} = load_history(sequence, channel, first_token + ${j}u);`)}
        for (var token = first_token; token < min(first_token + u.tile_tokens, u.token_count); token++) {
          let row = sequence * u.token_count + token;
          let input${stateLength} = load_input(row, channel);
          let sum = initial_sum + ${unroll(kernelSize, (j) => `weight${j} * input${j * dilation}`, " + ")};
          y[row * u.channel_count + channel] =
            ${activation ? "sum * sigmoid(sum)" : "sum"} ${outputGate ? "* load_outputGate(row, channel)" : ""};
          ${unroll(stateLength, (j) => `input${j} = input${j + 1};`)}
        }
        ${stateLength > 0 ? "if (first_token == 0u) { update_state(sequence, channel); }" : ""}
      }`,
  });
  return { launches: [launch], scratchBytes: 0 };
}

/** Defines `load_history`, which indexes the state followed by the new inputs, and `update_state`. */
function createStateModule(
  { batchSize, channelCount, stateLayout }: CausalConvOptions,
  stateLength: number,
): ShaderModule<CausalConvOperand> {
  const [channelStride, positionStride] =
    stateLayout === "channels-last" ? [1, channelCount] : [stateLength, 1];
  return {
    write: { state: ["f32", sliceOperand("state", batchSize * channelCount * stateLength)] },
    uniforms: { u32: { channel_stride: channelStride, position_stride: positionStride } },
    constants: { STATE_LENGTH: stateLength },
    source: /* wgsl */ `
      fn get_state_index(sequence: u32, channel: u32, position: u32) -> u32 {
        return sequence * u.channel_count * STATE_LENGTH + channel * u.channel_stride + position * u.position_stride;
      }
      fn load_history(sequence: u32, channel: u32, position: u32) -> f32 {
        if (position < STATE_LENGTH) { return state[get_state_index(sequence, channel, position)]; }
        return load_input(sequence * u.token_count + position - STATE_LENGTH, channel);
      }
      // In ascending order, each position is read before it is overwritten.
      fn update_state(sequence: u32, channel: u32) {
        for (var position = 0u; position < STATE_LENGTH; position++) {
          state[get_state_index(sequence, channel, position)] = load_history(sequence, channel, u.token_count + position);
        }
      }`,
  };
}
