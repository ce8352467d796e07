import { join } from "node:path";
import type { LongRopePolicy } from "@longspan/genai";
import { createRandomPrompts, GENERATION_COLUMNS, getModelFiles } from "../backends/generation-case.js";
import { timeGeneration } from "../backends/generator.js";
import { type CaseResult, findBackendResult, getMetric, isValidResult } from "../harness/results.js";
import { median, ratio } from "../harness/statistics.js";
import {
  type Case,
  type Goal,
  LONGSPAN_NAME,
  type Runner,
  type Settings,
  type Suite,
} from "../harness/suite.js";
import { BASELINE_GRAPH } from "../models/baseline-graph.js";
import {
  formatModelLabel,
  getBaselineDirectory,
  getModelDirectory,
  type ModelChoice,
} from "../models/model-directory.js";

const [PROMPT_LENGTH, NEW_TOKENS, LONG_ROPE_THRESHOLD] = [3836, 512, 4096];
/** The oracle checks this many tokens after the switch, given all before them. */
const CHECKED_TOKEN_COUNT = 16;
const BACKENDS = {
  exact: LONGSPAN_NAME,
  recompute: `${LONGSPAN_NAME}-recompute`,
  long: `${LONGSPAN_NAME}-long`,
};

/** Phi-4-mini's heads, on layers small enough for the adapter. The output head keeps its fraction of the weights. */
function getModel({ adapterKind }: Settings): ModelChoice {
  const sizes =
    adapterKind === "software" ? "layers=2,hidden=1024,mlp=4096,vocab=8192" : "layers=8,vocab=50016";
  return { name: `synthetic:phi4-mini:${sizes}`, quantize: "q4" };
}

async function openPolicy(settings: Settings, longRope: LongRopePolicy): Promise<Runner> {
  const { name, quantize } = getModel(settings);
  const { openLongspan } = await import("../backends/longspan-node.js");
  const generator = await openLongspan(await getModelDirectory(settings, name, quantize), {
    longRope,
    cachedTokens: 0,
  });
  // No goal is about `long`, so a quick run takes it only far enough for the plot to show the threshold.
  const newTokens =
    longRope === "long" && settings.mode === "quick" ? LONG_ROPE_THRESHOLD - PROMPT_LENGTH + 20 : NEW_TOKENS;
  let ids: number[] = [];
  let minLatencies: number[] = [];
  return {
    async run(round) {
      const [length, count] = round === 0 ? [80, 4] : [PROMPT_LENGTH, newTokens];
      const { tokens, metrics, series } = await timeGeneration(
        generator,
        createRandomPrompts(1, length),
        count,
      );
      [ids] = tokens;
      // A stall is at the same position in every round, and noise is not.
      minLatencies = (series?.waits ?? []).map((latency, index) =>
        round > 1 ? Math.min(latency, minLatencies[index]) : latency,
      );
      return { metrics, series: { waits: minLatencies } };
    },
    // The tokens of `long` differ, which would cost the oracle another prefill.
    output: longRope === "long" ? undefined : () => ids,
  };
}

function createSwitchCase(settings: Settings): Case {
  const model = getModel(settings);
  const policies = Object.keys(BACKENDS) as LongRopePolicy[];
  return {
    name: `${formatModelLabel(model)}, ${PROMPT_LENGTH}+${NEW_TOKENS}`,
    parameters: { promptLength: PROMPT_LENGTH, batchSize: 1 },
    prepare: () => getModelFiles(settings, model),
    backends: Object.fromEntries(
      policies.map((policy) => [BACKENDS[policy], () => openPolicy(settings, policy)]),
    ),
    rounds: settings.mode === "quick" ? 1 : 5,
    timeoutMs: 300_000,
    async oracle() {
      const { createTokenOracle } = await import("../backends/ort-node.js");
      const createCheck = await createTokenOracle(
        join(await getBaselineDirectory(settings, model), BASELINE_GRAPH),
      );
      return (output) => {
        const sequence = [...createRandomPrompts(1, PROMPT_LENGTH)[0], ...Array.from(output)];
        return createCheck([sequence.slice(0, LONG_ROPE_THRESHOLD + 1)])(
          sequence.slice(LONG_ROPE_THRESHOLD + 1, LONG_ROPE_THRESHOLD + 1 + CHECKED_TOKEN_COUNT),
        );
      };
    },
  };
}

/** From each token's best round. Undefined for a backend that failed. */
function getLatencyStats(
  result: CaseResult,
  policy: LongRopePolicy,
): { worst: number; median: number } | undefined {
  const backend = findBackendResult(result, BACKENDS[policy]);
  if (!backend || !isValidResult(backend)) return undefined;
  const { waits } = backend.series;
  return { worst: Math.max(...waits), median: median(waits) };
}

function getGoals([result]: CaseResult[]): Goal[] {
  const [exact, recompute] = [getLatencyStats(result, "exact"), getLatencyStats(result, "recompute")];
  const getRatioToRecompute = (metric: string): number | undefined =>
    ratio(getMetric(result, BACKENDS.exact, metric), getMetric(result, BACKENDS.recompute, metric));
  const createMaxRatioGoal = (name: string, value: number | undefined, threshold: number): Goal => ({
    name: `LongRoPE switch: ${name}`,
    value,
    bound: "at most",
    threshold,
    unit: "×",
  });
  return [
    {
      name: "LongRoPE switch: maximum latency under recompute over that under exact",
      value: ratio(recompute?.worst, exact?.worst),
      bound: "at least",
      threshold: 30,
      unit: "×",
    },
    createMaxRatioGoal("maximum latency over recompute's median", ratio(exact?.worst, recompute?.median), 4),
    createMaxRatioGoal("first token over recompute's", getRatioToRecompute("firstTokenMs"), 1.1),
    createMaxRatioGoal("mean latency over recompute's", getRatioToRecompute("stepMs"), 1.1),
  ];
}

export const suite: Suite = {
  title: "The LongRoPE switch",
  description: `Greedy generation across position ${LONG_ROPE_THRESHOLD}, on random weights with Phi-4-mini's heads. \`${LONGSPAN_NAME}\` is the default policy, \`exact\`. The table has the median round. The maximum latency goals and the plot take each token's best round, so that another process on the machine does not count as a stall; quick mode has only one.`,
  cases: (settings) => [createSwitchCase(settings)],
  columns: GENERATION_COLUMNS,
  goals: getGoals,
  plots(results) {
    const points = Object.entries(BACKENDS).flatMap(([line, name]) => {
      const latencies = results[0].contenders.find((backend) => backend.name === name)?.series.waits ?? [];
      return latencies.map((y, index) => ({ x: PROMPT_LENGTH + 1 + index, y, line }));
    });
    const axes = { x: { label: "position" }, y: { label: "ms", scale: "log" } } as const;
    return [{ name: "long-rope", title: "Time per token across the LongRoPE threshold", ...axes, points }];
  },
};
