import type { Node, Value } from "@longspan/ir";
import { type Decline, decline } from "./decline.js";

/**
 * Keeps the graph sorted when several values are replaced at once. The new nodes go where the last of those values
 * was made, and whatever read an earlier one moves behind them. It costs the distance between the values.
 */
export function insertReplacement(created: readonly Node[], replaced: readonly Value[]): Decline | undefined {
  const producers = new Set(replaced.flatMap((value) => value.producer ?? []));
  if (producers.size < 2) return undefined;
  const isCreated = new Set(created);
  const span = findNodeSpan(producers).filter((node) => !isCreated.has(node));
  const last = span[span.length - 1];
  const pending = new Set(replaced);
  const readsPending = (node: Node): boolean =>
    [...node.inputs, ...node.getCapturedValues()].some((value) => value && pending.has(value));
  const delayed: Node[] = [];
  for (const node of span) {
    if (!readsPending(node)) continue;
    delayed.push(node);
    for (const output of node.outputs) pending.add(output);
  }
  const circular = created.find(readsPending);
  if (circular) return decline`the new ${circular.opType} would depend on its own output`;
  const anchor = findNextExcluding(last, isCreated);
  for (const node of [...created, ...delayed]) last.graph?.insertBefore(anchor, node);
  return undefined;
}

function findNextExcluding(node: Node, skipped: ReadonlySet<Node>): Node | undefined {
  let next = node.next;
  while (next && skipped.has(next)) next = next.next;
  return next;
}

/** The shortest run of consecutive nodes that holds all of `nodes`, found by searching both ways from one. */
function findNodeSpan(nodes: ReadonlySet<Node>): Node[] {
  const [start] = nodes;
  let [first, last] = [start, start];
  let missingCount = nodes.size - 1;
  for (let left = start.previous, right = start.next; missingCount > 0 && (left || right); ) {
    if (left && nodes.has(left)) [first, missingCount] = [left, missingCount - 1];
    if (right && nodes.has(right)) [last, missingCount] = [right, missingCount - 1];
    [left, right] = [left?.previous, right?.next];
  }
  const span = [first];
  for (let node = first; node !== last && node.next; node = node.next) span.push(node.next);
  return span;
}
