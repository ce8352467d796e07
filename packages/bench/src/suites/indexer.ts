import { KERNEL_COLUMNS, kernelCase } from "../backends/kernel-case.js";
import { computeMinSpeedup, getPlotPoints } from "../harness/goals.js";
import { type CaseResult, getMetric } from "../harness/results.js";
import { ratio } from "../harness/statistics.js";
import {
  type Case,
  type Check,
  type Goal,
  LONGSPAN_NAME,
  type Settings,
  type Suite,
} from "../harness/suite.js";
import {
  addIndexer,
  computeIndexerCost,
  computeReferenceSelection,
  POLICIES,
  type SparseStep,
} from "../workloads/sparse.js";

const BASELINE_TOKENS = 3001;
const MAX_TOKENS = 131072;
/** On lavapipe, ONNX Runtime's qsa kernel gives no result from here on, and its csa kernel none at 3k either. */
const HANGING_TOKENS = 4096;

/** Rounding may swap near ties at the selection's cutoff, and anywhere in its order. */
function createSelectionCheck(expected: Int32Array): Check {
  return (output) => {
    const actual = new Set(Array.from(output));
    const missingCount = expected.filter((index) => !actual.has(index)).length;
    const isCorrect = output.length === expected.length && missingCount <= expected.length / 200;
    return isCorrect ? undefined : `${missingCount} of ${expected.length} indices are missing`;
  };
}

/** A quick run does not wait for the baseline where it is known to time out. */
function hasBaseline({ mode, adapterKind }: Settings, { policy, tokens }: SparseStep): boolean {
  const isSkipped = mode === "quick" && adapterKind === "software" && policy === "csa";
  return tokens <= HANGING_TOKENS && !isSkipped;
}

function createIndexerCase(settings: Settings, step: SparseStep): Case {
  return kernelCase(settings, {
    name: `${step.policy}, ${step.tokens} tokens`,
    parameters: { ...computeIndexerCost(step), ...step },
    work: (g) => addIndexer(g, step),
    baselines: hasBaseline(settings, step) ? undefined : {},
    oracle: async () => createSelectionCheck(computeReferenceSelection(step)),
    timeoutMs: step.tokens > HANGING_TOKENS ? undefined : 8000,
  });
}

/** The time per token of context at the longest length, over that at the shortest. */
function getLinearityGoal(results: CaseResult[], policy: string): Goal {
  const [shorter, longer] = [BASELINE_TOKENS, MAX_TOKENS].map((tokens) =>
    results.find(({ parameters }) => parameters.policy === policy && parameters.tokens === tokens),
  );
  const getMsPerToken = (result?: CaseResult): number | undefined =>
    ratio(getMetric(result, LONGSPAN_NAME, "ms"), Number(result?.parameters.tokens));
  return {
    name: `Indexer (${policy}): growth of time over growth of context`,
    value: ratio(getMsPerToken(longer), getMsPerToken(shorter)),
    bound: "at most",
    threshold: 1,
    unit: "×",
    note: `${BASELINE_TOKENS} to ${MAX_TOKENS} tokens; 1 is linear`,
  };
}

export const suite: Suite = {
  title: "Sparse attention indexer",
  description:
    "One query through SparseAttentionIndexer at the real models' sizes. State is in ONNX's growing form, the only one that the baseline takes, so both backends copy it and pool qsa's blocks anew.",
  cases(settings) {
    const lengths =
      settings.mode === "quick"
        ? [BASELINE_TOKENS, MAX_TOKENS]
        : [BASELINE_TOKENS, HANGING_TOKENS, 24576, MAX_TOKENS];
    return POLICIES.flatMap((policy) =>
      lengths.map((tokens) => createIndexerCase(settings, { policy, tokens })),
    );
  },
  columns: KERNEL_COLUMNS,
  compare: "ms",
  goals(results) {
    const againstBaseline = results.filter(({ parameters }) => parameters.tokens === BASELINE_TOKENS);
    return [
      { name: "Indexer at 3k tokens", ...computeMinSpeedup(againstBaseline, "ms"), threshold: 10 },
      ...POLICIES.map((policy) => getLinearityGoal(results, policy)),
    ];
  },
  plots: (results) => [
    {
      name: "indexer",
      title: "SparseAttentionIndexer, one query",
      x: { label: "tokens", scale: "log" },
      y: { label: "ms", scale: "log" },
      points: results.flatMap((result) =>
        getPlotPoints([result], "tokens", "ms").map((point) => ({
          ...point,
          line: `${point.line}, ${result.parameters.policy}`,
        })),
      ),
    },
  ],
};
