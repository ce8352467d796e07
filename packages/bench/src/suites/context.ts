import {
  type Backend,
  createGenerationOracle,
  createRandomPrompts,
  getModelFiles,
  LONGSPAN,
} from "../backends/generation-case.js";
import { type BackendResult, findBackendResult, isValidResult } from "../harness/results.js";
import { fitLine, median, sum } from "../harness/statistics.js";
import { LONGSPAN_NAME, type Runner, type Settings, type Suite } from "../harness/suite.js";
import { formatModelLabel, type ModelChoice, selectModels } from "../models/model-directory.js";

const POINT_COUNT = 16;
/** Decoded on each side of a point, so that a change of plan or of capacity at a round length shows. */
const TOKENS_PER_SIDE = 12;

/** 128, then even steps. */
function getContextLengths({ mode }: Settings): number[] {
  const maxLength = mode === "quick" ? 8192 : 131072;
  return [128, ...Array.from({ length: POINT_COUNT }, (_, index) => ((index + 1) * maxLength) / POINT_COUNT)];
}

/** The oracle prefills on the CPU, so it checks an early point. */
function getCheckedContextLength(settings: Settings): number {
  return Math.max(...getContextLengths(settings).filter((context) => context <= 2048));
}

/** Each round grows one sequence from empty, as a long conversation would. Metrics are named by context length. */
async function openSweep(settings: Settings, model: ModelChoice, backend: Backend): Promise<Runner> {
  const { generate } = await backend(await getModelFiles(settings, model));
  const contexts = getContextLengths(settings);
  let output: number[] = [];
  return {
    async run(round) {
      const [ids] = createRandomPrompts(round, Math.max(...contexts));
      const metrics: Record<string, number> = {};
      for (const context of round === 0 ? contexts.slice(0, 2) : contexts) {
        const { tokens, series } = await generate(
          [ids.slice(0, context - TOKENS_PER_SIDE)],
          2 * TOKENS_PER_SIDE + 1,
        );
        const intervals = series?.waits ?? [];
        metrics[context - TOKENS_PER_SIDE / 2] = median(intervals.slice(0, TOKENS_PER_SIDE));
        metrics[context + TOKENS_PER_SIDE / 2] = median(intervals.slice(TOKENS_PER_SIDE));
        if (context === getCheckedContextLength(settings)) output = [round, ...tokens[0]];
      }
      return { metrics };
    },
    output: () => output,
  };
}

/** Each point's best round: a real discontinuity is in every round, and noise is not. */
function getLatencyCurve({ metrics, rounds }: BackendResult): { x: number; y: number }[] {
  return Object.keys(metrics).map((context) => ({
    x: Number(context),
    y: Math.min(...rounds.map((round) => round[context])),
  }));
}

/** Each point's absolute residual from the linear fit, in percent of the fitted value. */
function computeResiduals(backend: BackendResult): number[] {
  const curve = getLatencyCurve(backend);
  const { slope, intercept } = fitLine(curve);
  return curve.map(({ x, y }) => 100 * Math.abs(y / (intercept + slope * x) - 1));
}

function computeMeanResidual(backend: BackendResult): number {
  const residuals = computeResiduals(backend);
  return sum(residuals) / residuals.length;
}

/** The largest rise across a length, in percent. Its two sides are timed together, so the machine's drift cancels. */
function computeMaxStep({ metrics, rounds }: BackendResult): number {
  const before = Object.keys(metrics).filter((context) => Number(context) + TOKENS_PER_SIDE in metrics);
  const increases = before.map((context) =>
    median(rounds.map((round) => round[Number(context) + TOKENS_PER_SIDE] / round[context])),
  );
  return 100 * (Math.max(...increases) - 1);
}

export const suite: Suite = {
  title: "Cost against context",
  description:
    "The median latency of the 12 tokens before, and the 12 after, each of 17 lengths, as one sequence grows. The line is fitted to each point's best round. A step is the rise from before a length to after it, in the median round.",
  cases(settings) {
    const defaultModel = {
      name: "synthetic:smollm2:layers=1,vocab=4096,context=140000",
      quantize: "q4",
    } as const;
    return selectModels(settings, [defaultModel]).map((model) => ({
      name: formatModelLabel(model),
      prepare: () => getModelFiles(settings, model),
      backends: { [LONGSPAN_NAME]: () => openSweep(settings, model, LONGSPAN) },
      oracle: createGenerationOracle(settings, {
        model,
        promptLength: getCheckedContextLength(settings) - TOKENS_PER_SIDE,
        newTokens: 2 * TOKENS_PER_SIDE + 1,
        batchSize: 1,
      }),
      rounds: 5,
      timeoutMs: 600_000,
    }));
  },
  columns: [
    { heading: "ms at no context", value: (backend) => fitLine(getLatencyCurve(backend)).intercept },
    { heading: "ms per 1,000 tokens", value: (backend) => 1000 * fitLine(getLatencyCurve(backend)).slope },
    { heading: "Mean residual, %", value: computeMeanResidual },
    { heading: "Max residual, %", value: (backend) => Math.max(...computeResiduals(backend)) },
    { heading: "Largest step, %", value: computeMaxStep },
  ],
  goals([result]) {
    const longspan = findBackendResult(result, LONGSPAN_NAME);
    const measures = {
      "mean residual from a linear fit": computeMeanResidual,
      "largest step": computeMaxStep,
    };
    return Object.entries(measures).map(([name, measure]) => ({
      name: `A token's cost against context: ${name}`,
      value: longspan && isValidResult(longspan) ? measure(longspan) : undefined,
      bound: "at most",
      threshold: 20,
      unit: "%",
    }));
  },
  plots: (results) => [
    {
      name: "context",
      title: "Time per token as a sequence grows",
      x: { label: "context, tokens" },
      y: { label: "ms" },
      points: results[0].contenders.flatMap((backend) =>
        getLatencyCurve(backend).map((point) => ({ ...point, line: backend.name })),
      ),
    },
  ],
};
