import { inferShapes, type Model } from "@longspan/ir";
import type { Rule } from "./engine/rule.js";
import { RewriteError } from "./errors.js";
import type { RotaryOptions } from "./fusions/rotary-caches.js";
import { addCounts, type Pass, runPasses } from "./passes/pass.js";
import type { QuantizationBits } from "./quantize/blocks.js";
import { MAX_POSITIONS, readContextLength, readLongRopeConfig } from "./rotary/config.js";

export interface OptimizeOptions {
  /** The parsed `config.json` or `genai_config.json`. It gives LongRoPE's factors and the rows of rotary tables. */
  config?: unknown;
  /** The rows of rotary tables; a longer sequence is rejected. @default the config's context length, or 131072 */
  maxPositions?: number;
  /**
   * Also changes how weights are stored: joins those of Q, K and V, folds their Transposes and merges duplicates.
   * That suits a model that will be saved. @default false
   */
  repackWeights?: boolean;
  /** Quantizes the weights to this many bits. */
  quantize?: QuantizationBits;
  /** Custom rules, applied before the built-in ones and again after them. */
  rules?: readonly Rule[];
  /** Custom passes, run after all the rules. */
  passes?: readonly Pass[];
}

export interface OptimizeReport {
  nodesBefore: number;
  nodesAfter: number;
  /** How often each rule applied. */
  rules: Record<string, number>;
  /** How many changes each pass made. */
  passes: Record<string, number>;
  /** Where a rule nearly applied, and why it did not. */
  declines: { rule: string; node: string; reason: string }[];
  /** Inputs that the model no longer has. */
  removedInputs: string[];
}

/** The longest context of the usual decoders. Tables of this many rows cost nothing until they are read. */
const DEFAULT_MAX_POSITIONS = 131_072;

/**
 * Rewrites a decoder in place into fused operators. A subgraph that is not provably equivalent is left unchanged,
 * with a reason. No weight is read or copied: new tensors are computed when they are read. Throws a
 * `ModelError` if the result has an invalid node.
 */
export async function optimize(model: Model, options: OptimizeOptions = {}): Promise<OptimizeReport> {
  const { graph } = model;
  const { repackWeights = false, quantize, rules = [], passes = [] } = options;
  const rotary = resolveRotaryOptions(options);
  // A page that loads only checkpoints or fused graphs never fetches the rules and passes.
  const {
    applyRules,
    cleanUp,
    foldWeightTransposes,
    fuseDecoder,
    getProjectionRules,
    mergeDuplicateWeights,
    UNREPORTED_RULES,
  } = await import("./fusion-stages.js");
  const inputs = [...graph.inputs];
  const outputShapes = graph.outputs.map(({ shape }) => shape);
  const report: OptimizeReport = {
    nodesBefore: graph.nodeCount,
    nodesAfter: 0,
    rules: {},
    passes: {},
    declines: [],
    removedInputs: [],
  };
  const run = async (...stage: Pass[]): Promise<void> =>
    addCounts(report.passes, await runPasses(model, stage));
  const apply = (...stage: Rule[]): void => {
    const { counts, declines } = applyRules(model, stage);
    addCounts(report.rules, counts);
    for (const { rule, node, reason } of declines) {
      if (!UNREPORTED_RULES.includes(rule)) report.declines.push({ rule, node: String(node), reason });
    }
  };

  addCounts(report.passes, await cleanUp(model));
  if (rules.length > 0) addCounts(report.rules, applyRules(model, rules).counts);
  if (repackWeights) await run(mergeDuplicateWeights);
  await fuseDecoder(model, rotary, { run, apply });
  apply(...getProjectionRules({ repackWeights }), ...rules);
  await run(...passes);
  // Before quantizing: folding the Cast of a small tensor of scales would read its matrix.
  addCounts(report.passes, await cleanUp(model));
  if (quantize) {
    const { quantizeWeights } = await import("./quantize/index.js");
    await run({ name: "quantize", run: () => quantizeWeights(model, { bits: quantize }) });
  }
  if (repackWeights) await run(foldWeightTransposes);
  inferShapes(model); // Throws if a node is invalid, so that no such model is run or saved.

  for (const [index, output] of graph.outputs.entries()) output.shape = outputShapes[index] ?? output.shape;
  report.nodesAfter = graph.nodeCount;
  report.removedInputs = inputs.filter((input) => !graph.inputs.includes(input)).map(({ name }) => name);
  return report;
}

function resolveRotaryOptions(options: OptimizeOptions): RotaryOptions {
  const config = options.config ?? {};
  const maxPositions = options.maxPositions ?? readContextLength(config) ?? DEFAULT_MAX_POSITIONS;
  if (!Number.isInteger(maxPositions) || maxPositions < 1 || maxPositions > MAX_POSITIONS) {
    throw new RewriteError("invalid-option", {
      problem: `maxPositions is ${maxPositions}; expected an integer from 1 to ${MAX_POSITIONS}.`,
    });
  }
  const longRope = readLongRopeConfig(config);
  return { maxPositions, longRope: longRope && { ...longRope, maxPositions } };
}
