import { GraphBuilder, ModelError, type Node, type Value } from "@longspan/ir";
import { findCacheReaders, removeIfUnused, type StateSpec } from "@longspan/rewriter";
import { getNativeStorage } from "../tensor/storage.js";
import type { DecoderGraph } from "./decoder-graph.js";

/** Makes the attention nodes of `spec` update their cache in place, and take their lengths from the engine instead of the mask. */
export function addAttentionState(
  decoder: DecoderGraph,
  { kind, window, tensors }: StateSpec,
  attention: Node,
): void {
  const readers = findCacheReaders(tensors[0].past);
  tensors.forEach(({ past, shape, positionAxis = 2 }, index) => {
    if (!past.dtype || typeof shape.at(-1) !== "number") {
      const problem = `The type or the head size of the cache "${past.name}" is not declared.`;
      throw new ModelError("invalid-model", { node: attention, problem });
    }
    const state = decoder.addState({
      kind,
      window,
      dtype: past.dtype,
      storage: getNativeStorage(past.dtype),
      positionAxis,
      shape: (capacity) => shape.with(0, 1).with(positionAxis, capacity) as number[],
    });
    attention.setInput(index === 0 ? "past_key" : "past_value", state);
    if (past.isUsed) replaceWithFilledSlice(decoder, past, state, positionAxis);
  });
  // The later readers append nothing, so a pass without logits skips them.
  for (const index of [1, 2]) {
    const present = attention.outputs[index] ?? attention.addOutput("");
    present.name ||= `longspan.present.${decoder.updates.length}`;
    decoder.updates.push(present);
  }
  for (const node of readers) {
    const lengths = [node.input("seqlens_k"), node.input("total_sequence_length")];
    node.setInput("seqlens_k", decoder.getLengthInput("lastPosition"));
    node.setInput("total_sequence_length", decoder.getLengthInput("capacity"));
    node.attributes.delete("sliding_window_cache"); // A ring buffer serves the same purpose, with no copies.
    removeIfUnused(lengths);
  }
}

/** Makes the other consumers of `past`, which usually read its length, read the filled positions of `state`. */
export function replaceWithFilledSlice(
  decoder: DecoderGraph,
  past: Value,
  state: Value,
  axis: number,
  tokensPerRow = 1,
): void {
  const rowCount = decoder.getLengthInput("pastLength", { tokensPerRow });
  past.replaceAllUsesWith(createFilledSlice(past, state, { rowCount, axis, before: decoder.graph.nodes[0] }));
}

/** The first `rowCount` rows of `state`, with the type of `original`. */
export function createFilledSlice(
  original: Value,
  state: Value,
  range: { rowCount: Value; axis: number; before: Node },
): Value {
  const { op } = new GraphBuilder(range.before.graph, { before: range.before });
  const filled = op.Slice(state, [0], op.Cast(range.rowCount, { to: "int64" }), [range.axis]);
  filled.dtype = original.dtype;
  filled.shape = original.shape;
  return filled;
}
