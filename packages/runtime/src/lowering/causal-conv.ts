import { CAUSAL_CONV_WITH_STATE, computeStrides, type Node } from "@longspan/ir";
import { type CausalConvOptions, causalConv } from "@longspan/kernels-webgpu";
import type { LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { defineOperator } from "./define-operator.js";
import { emitInitialState } from "./in-place-state.js";
import { emitMap, getContiguousView } from "./views.js";

/** The kernel options and the state's shape, without the sizes that change between plans. */
export function readCausalConv(
  node: Node,
  [channelCount, , kernelSize]: readonly number[],
): { options: Omit<CausalConvOptions, "batchSize" | "tokenCount">; stateShape: number[] } {
  const dilation = node.int("dilation", 1);
  const isChannelsLast = node.int("channels_last", 0) === 1;
  const stateLength = (kernelSize - 1) * dilation;
  return {
    options: {
      channelCount,
      kernelSize,
      dilation,
      stateLayout: isChannelsLast ? "channels-last" : "channels-first",
      bias: node.optionalInput("bias") !== undefined,
      activation: node.string("activation", "none") === "none" ? undefined : "silu",
    },
    stateShape: isChannelsLast ? [stateLength, channelCount] : [channelCount, stateLength],
  };
}

export const causalConvOperator = defineOperator({
  ...CAUSAL_CONV_WITH_STATE,
  batchInputs: ["input"],
  lower(context) {
    const [input, weight] = [context.input("input"), context.input("weight")];
    const { options, stateShape } = readCausalConv(context.node, weight.shape);
    const isChannelsFirst = options.stateLayout === "channels-first";
    const [batchSize, tokenCount] = [input.shape[0], input.shape[isChannelsFirst ? 2 : 1]];
    const state = emitInitialState(context, [batchSize, ...stateShape]);
    if (tokenCount === 0) return context.forward(0, "input");
    // The kernel's x and y are channels-last. For one token the two layouts are the same.
    const needsTranspose = isChannelsFirst && tokenCount > 1;
    const x = needsTranspose ? emitTranspose(context, input) : input;
    const y = context.temporary(x);
    const program = context.program(causalConv, { ...options, batchSize, tokenCount });
    context.emit(program, { x, weight, bias: context.optionalInput("bias"), state, y });
    context.setOutput(needsTranspose ? emitTranspose(context, y) : y);
  },
});

/** Swaps the last two of three axes. */
function emitTranspose(context: LoweringContext, tensor: DeviceTensor): DeviceTensor {
  const swapAxes = ([first, second, third]: readonly number[]): number[] => [first, third, second];
  const result = context.temporary({ dtype: tensor.dtype, shape: swapAxes(tensor.shape) });
  const source = { tensor, strides: swapAxes(computeStrides(tensor.shape)) };
  emitMap(context, "Identity", result.shape, [source], getContiguousView(result));
  return result;
}
