import { type Node, normalizeAxis, type Value } from "@longspan/ir";
import { replaceValues } from "@longspan/rewriter";
import { type ColumnView, type RecurrentFusion, RecurrentNode } from "../lowering/recurrent-node.js";
import { skipFloatCasts } from "./linear-edit.js";

// What the fusions into `RecurrentNode` share. All their activations have rank 3.

/** The axis of the channels: 1 in [batch, channels, tokens], and 2 in [batch, tokens, channels]. */
export type ChannelAxis = 1 | 2;

export function swapsTokensAndChannels(node: Node | undefined): boolean {
  return node?.operator === "Transpose" && node.ints("perm", []).join() === "0,2,1";
}

export function getOtherAxis(axis: ChannelAxis): ChannelAxis {
  return axis === 1 ? 2 : 1;
}

/** Follows Transposes and Splits back to a channels-last tensor that contains `value`, if there is one. */
export function traceColumns(value: Value, channelAxis: ChannelAxis = 2): ColumnView | undefined {
  const source = skipFloatCasts(value);
  const { producer } = source;
  let view: ColumnView | undefined;
  if (producer && swapsTokensAndChannels(producer)) {
    view = traceColumns(producer.input(0), getOtherAxis(channelAxis));
  } else if (producer?.operator === "Split" && normalizeAxis(producer.int("axis", 0), 3) === channelAxis) {
    const outer = traceColumns(producer.input(0), channelAxis);
    const earlier = producer.outputs.slice(0, source.index);
    const start = earlier.reduce((sum, output) => sum + getStaticSize(output, channelAxis), 0);
    view = outer && !Number.isNaN(start) ? { ...outer, offset: outer.offset + start } : undefined;
  }
  return view ?? (channelAxis === 2 ? { source, offset: 0 } : undefined);
}

/** NaN unless the dimension is a number. */
export function getStaticSize(value: Value, axis = -1): number {
  const size = value.shape?.at(axis);
  return typeof size === "number" ? size : Number.NaN;
}

/** The one node that reads `value`, if nothing else depends on it. */
export function getSoleConsumer(value: Value): Node | undefined {
  const [consumer] = value.consumers;
  const isSole = value.useCount === 1 && !value.isGraphOutput && consumer.graph === value.graph;
  return isSole ? consumer : undefined;
}

/** Replaces `node` and the nodes from it to `last`. No node may read the state that `node` outputs. */
export function replaceWithRecurrentNode(node: Node, last: Node, fusion: RecurrentFusion): void {
  const fused = new RecurrentNode(node, fusion);
  last.graph?.insertBefore(last, fused);
  replaceValues([last.outputs[0], ...node.outputs.slice(1)], fused.outputs);
}
