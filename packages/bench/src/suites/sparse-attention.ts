import { hostTensor } from "@longspan/ir";
import { KERNEL_COLUMNS, kernelCase } from "../backends/kernel-case.js";
import { createToleranceCheck } from "../harness/checks.js";
import { computeMinSpeedup } from "../harness/goals.js";
import { type CaseResult, getMetric } from "../harness/results.js";
import { ratio } from "../harness/statistics.js";
import { type Case, type Goal, LONGSPAN_NAME, type Settings, type Suite } from "../harness/suite.js";
import { computeAttentionCost, createAttentionWork } from "../workloads/attention.js";
import {
  addIndexer,
  addSparseAttention,
  computeIndexerCost,
  computeReferenceAttention,
  computeReferenceSelection,
  computeSparseAttentionCost,
  createRandomSelection,
  MAIN_HEADS,
  POLICIES,
  type Policy,
  type SparseStep,
} from "../workloads/sparse.js";

const LONG = 65536;
/** The largest that ONNX Runtime's kernel takes. */
const BASELINE_HEAD_SIZE = 256;

function createAttentionCase(settings: Settings, step: SparseStep): Case {
  return kernelCase(settings, {
    name: `${step.policy} attention, heads of ${step.headSize}, ${step.tokens} tokens`,
    parameters: { ...computeSparseAttentionCost(step), role: "alone" },
    work(g) {
      const indices = createRandomSelection(step);
      return addSparseAttention(
        g,
        step,
        g.feed("indices", hostTensor("int32", [1, indices.length], indices)),
      );
    },
    oracle: async () =>
      createToleranceCheck(computeReferenceAttention(step, createRandomSelection(step)), 0.002),
  });
}

function createIndexerCase(settings: Settings, step: SparseStep): Case {
  const [indexer, attention] = [computeIndexerCost(step), computeSparseAttentionCost(step)];
  return kernelCase(settings, {
    name: `${step.policy} indexer + attention, growing state, ${step.tokens} tokens`,
    parameters: { bytes: indexer.bytes + attention.bytes, flops: indexer.flops + attention.flops },
    work: (g) => addSparseAttention(g, step, g.op.Reshape(addIndexer(g, step), [1, -1])),
    baselines: {},
    oracle: async () =>
      createToleranceCheck(computeReferenceAttention(step, computeReferenceSelection(step)), 0.002),
  });
}

function createResidentIndexerCase(step: SparseStep): Case {
  return {
    name: `${step.policy} indexer + attention, resident state, ${step.tokens} tokens`,
    backends: {
      [LONGSPAN_NAME]: async () => (await import("../backends/longspan-resident.js")).openResidentQsa(step),
    },
    oracle: async () =>
      createToleranceCheck(computeReferenceAttention(step, computeReferenceSelection(step)), 0.002),
  };
}

function createDenseCase(settings: Settings, { policy, tokens }: SparseStep): Case {
  const shape = { ...MAIN_HEADS[policy], keys: tokens };
  return kernelCase(settings, {
    name: `${policy} heads, dense, ${tokens} tokens`,
    parameters: computeAttentionCost(shape),
    work: createAttentionWork(shape),
    baselines: {},
  });
}

function getDenseComparisonGoal(results: CaseResult[], policy: Policy): Goal {
  const getMs = (kind: string): number | undefined =>
    getMetric(
      results.find(({ name }) => name.startsWith(`${policy} ${kind}`)),
      LONGSPAN_NAME,
      "ms",
    );
  const [growing, resident] = ["growing", "resident"].map((state) =>
    ratio(getMs("heads, dense"), getMs(`indexer + attention, ${state}`)),
  );
  return {
    name: `Indexer plus sparse attention (${policy}) against Longspan's dense decode at 64k`,
    value: policy === "qsa" ? resident : growing,
    note:
      policy === "qsa"
        ? `resident state${growing ? `; ${growing.toFixed(1)}× with growing state` : ""}`
        : "growing state",
    bound: "at least",
    threshold: 5,
    unit: "×",
  };
}

function getPolicies(mode: Settings["mode"]): readonly Policy[] {
  return mode === "quick" ? ["qsa"] : POLICIES;
}

export const suite: Suite = {
  title: "Sparse attention",
  description:
    "One token through DynamicSparseAttention: qsa has 24/2 heads of 256 and selects 2,048 tokens; csa has 64/1 heads of 512 (256 when compared with the baseline, which rejects more) and selects 512 entries plus a window of 128. Growing indexer state is copied, and under qsa pooled anew, at every step. Resident state is what a decoder keeps: in place, like the dense cache.",
  cases: (settings) => [
    ...POLICIES.map((policy) =>
      createAttentionCase(settings, { policy, tokens: 8192, headSize: BASELINE_HEAD_SIZE }),
    ),
    createResidentIndexerCase({ policy: "qsa", tokens: LONG }),
    ...getPolicies(settings.mode).flatMap((policy) => [
      ...(settings.mode === "full" ? [createIndexerCase(settings, { policy, tokens: LONG })] : []),
      createDenseCase(settings, { policy, tokens: LONG }),
    ]),
  ],
  columns: KERNEL_COLUMNS,
  compare: "ms",
  goals(results, run) {
    const alone = results.filter(({ parameters }) => parameters.role === "alone");
    return [
      { name: "Sparse attention decode", ...computeMinSpeedup(alone, "ms"), threshold: 3 },
      ...getPolicies(run.mode).map((policy) => getDenseComparisonGoal(results, policy)),
    ];
  },
};
