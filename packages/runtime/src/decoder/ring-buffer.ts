import { findCacheReaders } from "@longspan/rewriter";
import { ringRowCounts } from "../lowering/attention-cached.js";
import type { DecoderGraph } from "./decoder-graph.js";

/**
 * Limits the cache of each sliding-window layer to window + `chunkSize` rows, so that a chunk overwrites no row that
 * its first query attends to. Up to that size the cache grows like a full one; from there on it wraps around.
 */
export function convertToRingBuffers(decoder: DecoderGraph, chunkSize: number): void {
  for (const state of decoder.states) {
    const { window, shape } = state;
    if (window === undefined) continue;
    const rowCount = window + chunkSize;
    state.ringRowCount = rowCount;
    state.shape = (capacity) => shape(Math.min(capacity, rowCount));
    for (const node of findCacheReaders(state.input)) {
      node.setInput("total_sequence_length", decoder.getLengthInput("capacity", { maxLength: rowCount }));
      ringRowCounts.set(node, rowCount);
    }
  }
}
