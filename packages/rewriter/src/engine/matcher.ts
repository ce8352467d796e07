import type { Graph, Literal, Node, Value } from "@longspan/ir";
import { type Decline, decline } from "./decline.js";
import { getRootOperators, isPattern, type NodePattern, type Pattern, type PatternInput } from "./pattern.js";

const COMMUTATIVE = new Set(["Add", "Mul", "And", "Or", "Xor", "Equal", "Min", "Max", "Sum"]);

/** One structural match of a pattern. Constants and attributes have yet to be checked. */
export interface Match {
  readonly values: ReadonlyMap<Pattern, Value | undefined>;
  readonly nodes: ReadonlyMap<NodePattern, Node>;
  readonly literals: readonly (readonly [Literal, Value])[];
}

/** Continues the match; true stops the search. */
type Continuation = () => boolean;

/** Matches backwards from a node, with backtracking. Each step undoes its bindings when the rest fails. */
export class Matcher implements Match {
  readonly values = new Map<Pattern, Value | undefined>();
  readonly nodes = new Map<NodePattern, Node>();
  readonly literals: (readonly [Literal, Value])[] = [];
  /** The failure with the largest number of matched nodes. */
  nearestMiss: { nodeCount: number; describe: () => Decline } | undefined;
  readonly #graph: Graph;

  constructor(graph: Graph) {
    this.#graph = graph;
  }

  /** Calls `accept` for each match of all outputs in which the first is at `root`, until it returns true. */
  search([first, ...others]: readonly Pattern[], root: Node, accept: Continuation): boolean {
    return root.outputs.some((output) =>
      this.#matchValue(first, output, () => this.#matchOtherOutputs(others, accept)),
    );
  }

  /** A further output is either inside the match so far, or a sibling that reads one of its values. */
  #matchOtherOutputs(outputs: readonly Pattern[], next: Continuation): boolean {
    if (outputs.length === 0) return next();
    const [pattern, ...rest] = outputs;
    const matchRest = (): boolean => this.#matchOtherOutputs(rest, next);
    if (this.values.has(pattern) || pattern.kind === "variable") return matchRest();
    const matched = pattern.kind === "output" ? this.nodes.get(pattern.node) : undefined;
    const candidates = matched
      ? [matched]
      : this.#findDownstreamNodes(getRootOperators(pattern), getPatternDepth(pattern));
    return candidates.some((node) =>
      node.outputs.some((output) => this.#matchValue(pattern, output, matchRest)),
    );
  }

  /** The nodes of the given operators that are matched, or within `depth` steps after a variable's value. */
  #findDownstreamNodes(operators: readonly string[], depth: number): Node[] {
    const found = new Set(this.nodes.values());
    let frontier = [...this.values].flatMap(([{ kind }, value]) =>
      kind === "variable" && value && !value.tensor ? [value] : [],
    );
    for (let step = 0; step < depth; step++) {
      const consumers = frontier.flatMap((value) => value.consumers);
      for (const node of consumers) found.add(node);
      frontier = [...new Set(consumers)].flatMap((node) => node.outputs);
    }
    return [...found].filter((node) => operators.includes(node.operator));
  }

  #matchValue(pattern: PatternInput, value: Value | undefined, next: Continuation): boolean {
    if (!isPattern(pattern)) {
      if (!value?.tensor)
        return this.#recordMiss(() => decline`${value ?? "an omitted input"} is not the constant ${pattern}`);
      this.literals.push([pattern, value]);
      if (next()) return true;
      this.literals.pop();
      return false;
    }
    if (this.values.has(pattern)) {
      const bound = this.values.get(pattern);
      return bound === value
        ? next()
        : this.#recordMiss(() => decline`${value} and ${bound} must be the same value`);
    }
    this.values.set(pattern, value);
    if (this.#matchUnbound(pattern, value, next)) return true;
    this.values.delete(pattern);
    return false;
  }

  #matchUnbound(pattern: Pattern, value: Value | undefined, next: Continuation): boolean {
    switch (pattern.kind) {
      case "variable":
        return value || pattern.capture.isOptional
          ? next()
          : this.#recordMiss(() => decline`an input is omitted`);
      case "named":
        return this.#matchValue(pattern.variable, value, () =>
          this.#matchValue(pattern.pattern, value, next),
        );
      case "alternatives":
        return pattern.options.some((option) => this.#matchValue(option, value, next));
      case "output": {
        const node = value?.producer;
        if (
          node?.graph === this.#graph &&
          node.operator === pattern.node.operator &&
          value?.index === pattern.index
        ) {
          return this.#matchNode(pattern.node, node, next);
        }
        return this.#recordMiss(
          () => decline`${value} comes from ${node ?? "no node"}, not from ${pattern.node.opType}`,
        );
      }
    }
  }

  #matchNode(pattern: NodePattern, node: Node, next: Continuation): boolean {
    if (this.nodes.has(pattern)) return this.nodes.get(pattern) === node && next();
    const extra = node.inputs.findIndex((input, index) => input && pattern.inputs[index] === undefined);
    if (extra >= 0)
      return this.#recordMiss(() => decline`${node} has input ${extra}, which the pattern omits`);
    this.nodes.set(pattern, node);
    if (this.#matchInputs(pattern.inputs, node.inputs, 0, next)) return true;
    const isCommutative = node.inputs.length === 2 && COMMUTATIVE.has(pattern.operator);
    if (isCommutative && this.#matchInputs(pattern.inputs, node.inputs.toReversed(), 0, next)) return true;
    this.nodes.delete(pattern);
    return false;
  }

  #matchInputs(
    patterns: NodePattern["inputs"],
    values: Node["inputs"],
    index: number,
    next: Continuation,
  ): boolean {
    if (index === patterns.length) return next();
    const pattern = patterns[index];
    const rest = (): boolean => this.#matchInputs(patterns, values, index + 1, next);
    return pattern === undefined ? rest() : this.#matchValue(pattern, values[index], rest);
  }

  #recordMiss(describe: () => Decline): false {
    const nodeCount = this.nodes.size;
    if (nodeCount > (this.nearestMiss?.nodeCount ?? 0)) this.nearestMiss = { nodeCount, describe };
    return false;
  }
}

/** The maximum number of operators between a pattern and its leaves. */
function getPatternDepth(pattern: PatternInput | undefined): number {
  if (pattern === undefined || !isPattern(pattern) || pattern.kind === "variable") return 0;
  if (pattern.kind === "named") return getPatternDepth(pattern.pattern);
  if (pattern.kind === "alternatives") return Math.max(...pattern.options.map(getPatternDepth));
  return 1 + Math.max(0, ...pattern.node.inputs.map(getPatternDepth));
}
