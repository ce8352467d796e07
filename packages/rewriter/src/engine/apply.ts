import {
  type Graph,
  GraphBuilder,
  inferOutputs,
  type Model,
  ModelError,
  type Node,
  type Value,
} from "@longspan/ir";
import { RewriteError } from "../errors.js";
import { checkInnerValues, readBindings } from "./conditions.js";
import { Decline, decline } from "./decline.js";
import { removeIfUnused, replaceValues, requireDomain } from "./edit.js";
import { Matcher } from "./matcher.js";
import { getRootOperators } from "./pattern.js";
import { insertReplacement } from "./placement.js";
import type { RewriteContext, Rule } from "./rule.js";
import { SharedValues } from "./shared.js";

/** A node at which a rule nearly applied. */
export interface Declined {
  readonly rule: string;
  readonly node: Node;
  readonly reason: string;
}

export interface RuleResult {
  /** How often each rule applied; rules that never applied are omitted. */
  readonly counts: Record<string, number>;
  /** The near misses in the final graph. */
  readonly declines: Declined[];
}

/** The state of one call of `applyRules`. */
interface RunState {
  model: Model;
  shared: SharedValues;
  /** One for each graph, as a builder is expensive to create. */
  builders: Map<Graph | undefined, GraphBuilder>;
}

/** A structure that matches fewer nodes than this is not reported as a near miss. */
const NEAR_MISS_NODES = 4;
const MAX_SWEEPS = 64;

/**
 * Applies rules to a model in place, subgraphs included, until none matches. At each node the first matching rule
 * applies. Rules see the types and shapes that the values have, so infer them first.
 */
export function applyRules(model: Model, rules: readonly Rule[]): RuleResult {
  const byOperator = new Map<string, Rule[]>();
  for (const rule of rules) {
    for (const operator of new Set(getRootOperators(rule.outputs[0]))) {
      byOperator.set(operator, [...(byOperator.get(operator) ?? []), rule]);
    }
  }
  const run: RunState = { model, shared: new SharedValues(), builders: new Map() };
  const counts: Record<string, number> = {};
  let lastAppliedRule: Rule | undefined;
  for (let sweep = 0; sweep < MAX_SWEEPS; sweep++) {
    const declines: Declined[] = [];
    lastAppliedRule = undefined;
    for (const node of model.graph.allNodes()) {
      for (const rule of byOperator.get(node.operator) ?? []) {
        const outcome = tryRule(rule, node, run);
        if (outcome instanceof Decline) declines.push({ rule: rule.name, node, reason: outcome.reason });
        if (outcome !== "applied") continue;
        counts[rule.name] = (counts[rule.name] ?? 0) + 1;
        lastAppliedRule = rule;
        break;
      }
    }
    if (!lastAppliedRule) return { counts, declines };
  }
  throw new RewriteError("invalid-rule", {
    where: `Rule "${lastAppliedRule?.name}"`,
    problem: `It still applies after ${MAX_SWEEPS} sweeps of the graph.`,
    hint: "Make sure that no rule matches its own result or undoes another's.",
  });
}

/** Of all the ways to match, the one that passed the most checks provides the reason. */
function tryRule(
  rule: Rule,
  node: Node,
  { model, shared, builders }: RunState,
): "applied" | Decline | undefined {
  const matcher = new Matcher(node.graph as Graph);
  const failures: { condition?: Decline; sharing?: Decline; rewrite?: Decline } = {};
  const isApplied = matcher.search(rule.outputs, node, () => {
    const bindings = readBindings(rule, matcher);
    if (bindings instanceof Decline) {
      failures.condition ??= bindings;
      return false;
    }
    const outputs = rule.outputs.map((pattern) => matcher.values.get(pattern));
    const sharing = rule.sharedInnerValues === "decline" ? checkInnerValues(matcher, outputs) : undefined;
    failures.sharing ??= sharing;
    if (sharing) return false;
    const builder = getBuilderBefore(node, builders);
    const context: RewriteContext = { model, node, builder, once: (key, make) => shared.get(key, make) };
    const failure = applyRewrite(rule, bindings, context, outputs);
    failures.rewrite ??= failure;
    return !failure;
  });
  if (isApplied) return "applied";
  const miss = matcher.nearestMiss;
  const structural = miss && miss.nodeCount >= NEAR_MISS_NODES ? miss : undefined;
  return failures.rewrite ?? failures.sharing ?? failures.condition ?? structural?.describe();
}

function getBuilderBefore(node: Node, builders: RunState["builders"]): GraphBuilder {
  const builder = builders.get(node.graph) ?? new GraphBuilder(node.graph);
  builders.set(node.graph, builder);
  builder.insertionPoint = node;
  builder.created.length = 0;
  return builder;
}

function applyRewrite(
  rule: Rule,
  bindings: Record<string, unknown>,
  context: RewriteContext,
  outputs: readonly (Value | undefined)[],
): Decline | undefined {
  const { builder, model } = context;
  const result = rule.rewrite(builder.op, bindings, context);
  const replacements = result instanceof Decline ? [] : [result].flat();
  const pairs = outputs.flatMap((output, i) =>
    output && replacements[i] ? [[output, replacements[i]]] : [],
  );
  const replaced = pairs.map(([output]) => output);
  const failure =
    result instanceof Decline
      ? result
      : (checkTypes(builder.created, pairs) ?? checkReplacement(builder.created, replaced));
  if (!failure) {
    for (const node of builder.created) if (node.domain) requireDomain(model, node.domain);
    replaceValues(
      replaced,
      pairs.map(([, replacement]) => replacement),
    );
  }
  removeIfUnused(builder.created.flatMap((node) => node.outputs));
  return failure;
}

/** Infers the new nodes. Each must be valid, and each replacement must have the type and shape of what it replaces. */
function checkTypes(created: readonly Node[], pairs: readonly Value[][]): Decline | undefined {
  try {
    for (const node of created) inferOutputs(node);
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return decline`the replacement would be invalid: ${error.message.replace(/\s+/g, " ")}`;
  }
  const differs = (left: unknown, right: unknown): boolean =>
    left !== undefined && right !== undefined && left !== right;
  for (const [old, replacement] of pairs) {
    const [oldSizes, newSizes] = [old, replacement].map(({ shape }) =>
      shape?.map((dim) => (typeof dim === "number" ? dim : undefined)),
    );
    const shapeDiffers =
      differs(oldSizes?.length, newSizes?.length) ||
      oldSizes?.some((size, axis) => differs(size, newSizes?.[axis]));
    if (shapeDiffers || differs(old.dtype, replacement.dtype)) {
      const [newType, oldType] = [replacement, old].map(({ dtype, shape }) => `${dtype}[${shape}]`);
      return decline`the replacement is ${newType}, but ${old} is ${oldType}`;
    }
  }
  return undefined;
}

function checkReplacement(created: readonly Node[], replaced: readonly Value[]): Decline | undefined {
  if (replaced.length === 0) return decline`the rewrite replaces nothing`;
  if (new Set(replaced).size < replaced.length) return decline`two outputs of the pattern are one value`;
  return insertReplacement(created, replaced);
}
