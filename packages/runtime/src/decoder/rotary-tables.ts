import type { Value } from "@longspan/ir";
import { weightView } from "@longspan/rewriter";
import type { DecoderGraph } from "./decoder-graph.js";

export const TABLE_INPUTS = ["cos_cache", "sin_cache"];

/** The positions that every rotary table has rows for, from row `firstRow` on. */
export function countRotaryPositions(decoder: DecoderGraph, firstRow: number): number {
  return Math.min(...[...findRotaryTables(decoder)].map(getMaxRowCount)) - firstRow;
}

export function findRotaryTables({ graph }: DecoderGraph): Set<Value> {
  const tables = graph.nodes.flatMap((node) =>
    node.inputs.filter((_, index) => TABLE_INPUTS.includes(node.getInputName(index))),
  );
  return new Set(tables.filter((table) => table !== undefined));
}

function getMaxRowCount(table: Value): number {
  const { producer } = table;
  if (producer?.operator === "If")
    return getMaxRowCount(producer.subgraph("then_branch").outputs[table.index]);
  return weightView(table)?.shape.at(-2) ?? Number.POSITIVE_INFINITY;
}
