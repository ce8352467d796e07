import { hostTensor, ModelError, type Node, toNumbers, type Value } from "@longspan/ir";
import { replaceValues } from "@longspan/rewriter";
import type { DecoderGraph } from "./decoder-graph.js";
import { findRotaryTables, TABLE_INPUTS } from "./rotary-tables.js";
import { splitRotaryTable } from "./split-rotary-table.js";

// A graph selects its LongRoPE factors by the length so far, which is wrong for the early chunks of a long prompt
// and for a cache filled before the threshold. In all three encodings, the condition becomes an input: the cache's variant.

/**
 * `longRopeOffset` is the first long row of tables that hold both variants, where only the config says so. Returns
 * what the graph adds to a position of the long variant.
 */
export function bindLongRopeVariant(decoder: DecoderGraph, longRopeOffset: number | undefined): number {
  let isLong: Value | undefined;
  let switchLength: number | undefined;
  const getSwitchInput = (threshold: number): Value => {
    if (threshold !== (switchLength ?? threshold)) {
      const problem = `The graph switches its rotary tables at both ${switchLength} and ${threshold}.`;
      throw new ModelError("unsupported-feature", { problem });
    }
    switchLength = threshold;
    decoder.variants = new Map([
      ["short", threshold],
      ["long", Number.POSITIVE_INFINITY],
    ]);
    isLong ??= decoder.addFeed(decoder.graph.addInput("longspan.isLong", "bool", []), ([{ variant }]) =>
      hostTensor("bool", [], [Number(variant === "long")]),
    );
    return isLong;
  };

  for (const node of decoder.graph) {
    const threshold = findTestedThreshold(node);
    if (threshold !== undefined) replaceValues(node.outputs, [getSwitchInput(threshold)]);
  }
  const offsetsPositions = isLong?.consumers.some(({ opType }) => opType !== "If");
  const offset = offsetsPositions ? (switchLength ?? 0) : 0;
  if (longRopeOffset && !isLong) {
    for (const table of findRotaryTables(decoder))
      splitRotaryTable(table, longRopeOffset, getSwitchInput(longRopeOffset));
  }
  return offset;
}

/** Matches `length > threshold` before an If between tables, or `max(position) ≥ threshold` before an offset into them. */
function findTestedThreshold(node: Node): number | undefined {
  if (node.operator !== "Greater" && node.operator !== "GreaterOrEqual") return undefined;
  const bound = node.input(1).constant;
  if (bound?.data.length !== 1) return undefined;
  const selectsTables = node.outputs[0].consumers.some(
    ({ operator, outputs }) =>
      operator === "If" &&
      outputs[0].uses.some((use) => TABLE_INPUTS.includes(use.node.getInputName(use.index))),
  );
  const isSwitch = node.opType === "Greater" ? selectsTables : isLargestPosition(node.input(0));
  return isSwitch ? toNumbers(bound)[0] : undefined;
}

function isLargestPosition({ producer }: Value): boolean {
  if (producer?.operator === "Cast") return isLargestPosition(producer.input(0));
  if (producer?.operator !== "ReduceMax") return false;
  let source = producer.input(0);
  while (source.producer?.operator === "Cast" || source.producer?.operator === "Reshape") {
    source = source.producer.input(0);
  }
  return source.name === "position_ids";
}
