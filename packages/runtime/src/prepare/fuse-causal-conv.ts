import { isSameShape, isStatic, type Node, type Value } from "@longspan/ir";
import { causalConv } from "@longspan/kernels-webgpu";
import { readCausalConv } from "../lowering/causal-conv.js";
import type { ColumnView } from "../lowering/recurrent-node.js";
import { getFusibleProducer } from "./linear-edit.js";
import {
  type ChannelAxis,
  getOtherAxis,
  getSoleConsumer,
  replaceWithRecurrentNode,
  swapsTokensAndChannels,
  traceColumns,
} from "./recurrent-edit.js";

/** outputGate · conv(inputGate · x), where both gates are optional, with the Transposes and Splits around them. */
export function fuseCausalConv(node: Node): void {
  if (node.operator !== "com.microsoft.CausalConvWithState" || node.outputs[1]?.useCount) return;
  const weight = node.input("weight");
  if (!isStatic(weight.shape)) return;
  const { options, stateShape } = readCausalConv(node, weight.shape);
  const channelAxis = options.stateLayout === "channels-last" ? 2 : 1;
  const input = matchInput(node.input("input"), channelAxis);
  const output = matchOutput(node, channelAxis);
  if (!input || !output) return;
  const gates = { inputGate: input.inputGate !== undefined, outputGate: output.outputGate !== undefined };
  replaceWithRecurrentNode(node, output.last, {
    views: { ...input, outputGate: output.outputGate },
    parameters: { weight, bias: node.optionalInput("bias") },
    outputWidth: options.channelCount,
    stateShape,
    createProgram: (context, sizes, columns) =>
      context.program(causalConv, { ...options, ...gates, ...sizes, columns }),
  });
}

function matchInput(
  value: Value,
  channelAxis: ChannelAxis,
): { x: ColumnView; inputGate?: ColumnView } | undefined {
  const producer = getFusibleProducer(value);
  if (producer && swapsTokensAndChannels(producer))
    return matchInput(producer.input(0), getOtherAxis(channelAxis));
  if (producer && isElementwiseProduct(producer)) {
    const [inputGate, x] = [0, 1].map((index) => traceColumns(producer.input(index), channelAxis));
    if (x && inputGate) return { x, inputGate };
  }
  const x = traceColumns(value, channelAxis);
  return x && { x };
}

/** The longest chain of Transposes and at most one Mul that follows `last` and has a channels-last result. */
function matchOutput(
  last: Node,
  channelAxis: ChannelAxis,
  outputGate?: ColumnView,
): { last: Node; outputGate?: ColumnView } | undefined {
  const [value] = last.outputs;
  const next = getSoleConsumer(value);
  let longer: ReturnType<typeof matchOutput>;
  if (next && swapsTokensAndChannels(next)) {
    longer = matchOutput(next, getOtherAxis(channelAxis), outputGate);
  } else if (next && !outputGate && isElementwiseProduct(next)) {
    const gate = traceColumns(next.input(1 - value.uses[0].index), channelAxis);
    longer = gate && matchOutput(next, channelAxis, gate);
  }
  return longer ?? (channelAxis === 2 ? { last, outputGate } : undefined);
}

/** A Mul that broadcasts nothing. */
function isElementwiseProduct(node: Node): boolean {
  return node.operator === "Mul" && isSameShape(node.input(0).shape, node.input(1).shape);
}
