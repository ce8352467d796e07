import { join } from "node:path";
import {
  type Backend,
  createGenerationCase,
  createInProcessBackend,
  GENERATION_COLUMNS,
  type GenerationCounts,
  LONGSPAN,
  type ModelFiles,
} from "../backends/generation-case.js";
import type { Generator } from "../backends/generator.js";
import { computeMinSpeedup, getPlotPoints } from "../harness/goals.js";
import { getPeakRate } from "../harness/limit-columns.js";
import { type CaseResult, findBackendResult, getMetric, type Run } from "../harness/results.js";
import { ratio } from "../harness/statistics.js";
import {
  type Case,
  type Column,
  type Goal,
  LONGSPAN_NAME,
  type Settings,
  type Suite,
} from "../harness/suite.js";
import {
  formatModelLabel,
  getQuantizedModelDirectory,
  parseSyntheticName,
  SYNTHETIC,
} from "../models/model-directory.js";
import { type ActivationType, GRAPH_FILES, getDecodeBytes } from "../models/q4f16.js";

/** The largest comes first, so that a run that is cut short has the headline figures. */
export const FULL_SIZE_MODELS = ["phi4-mini", "qwen2.5", "smollm2"].map((layout) => SYNTHETIC + layout);
const [SHORT, LONG, MAX_LENGTH] = [128, 3584, 16384];
const BATCH_SIZE = 8;
const NEW_TOKENS = 64;
/** Weight bytes × prompt tokens. Up to this, a prefill takes well under a second on a GPU and a few on a CPU. */
const MAX_QUICK_PREFILL = 1.1e12;
/** Long enough to compile the shaders of a full chunk and of a long cache. */
const WARM_UP_LENGTH = 1536;
const CHECKED_TOKEN_COUNT = 8;
/** Bounds the baseline's activations, which would take 268 MB each for Phi-4-mini at 16,384 tokens. */
const BASELINE_CHUNK_SIZE = 4096;

/** ONNX Runtime's forms. Each takes the q4f16 graph, or one with f32 activations if its device lacks `shader-f16`. */
function createBaselines(settings: Settings, name: string): Record<string, Backend> {
  const createBaseline =
    (open: (directory: string, dtype: ActivationType) => Promise<Generator>): Backend =>
    async (files) => {
      const dtype = (await (await import("../backends/ort-node.js")).hasShaderF16()) ? "float16" : "float32";
      const directory = await getQuantizedModelDirectory(settings, name, dtype);
      const note = dtype === "float32" ? "f32 activations: its device lacks shader-f16" : undefined;
      return { ...(await createInProcessBackend(() => open(directory, dtype))(files)), note };
    };
  return {
    ort: createBaseline(async (directory) => {
      const { openOrtInPlace } = await import("../backends/ort-node.js");
      return openOrtInPlace(join(directory, GRAPH_FILES.baseline), BASELINE_CHUNK_SIZE);
    }),
    "ort-capture": createBaseline(async (directory, dtype) => {
      const { openOrtCapture } = await import("../backends/ort-capture.js");
      return openOrtCapture(join(directory, GRAPH_FILES.capture), parseSyntheticName(name), dtype);
    }),
  };
}

function createCase(settings: Settings, name: string, counts: GenerationCounts): Case {
  const { promptLength, newTokens, batchSize } = counts;
  const layout = parseSyntheticName(name);
  const prefillCost = getDecodeBytes(layout, 0) * promptLength * batchSize;
  const isQuick = prefillCost <= MAX_QUICK_PREFILL;
  const getFiles = async (): Promise<ModelFiles> => {
    const directory = await getQuantizedModelDirectory(settings, name, "float16");
    return { longspan: directory, baseline: directory };
  };
  const benchmarkCase = createGenerationCase(
    formatModelLabel({ name, quantize: "q4f16" }),
    counts,
    { [LONGSPAN_NAME]: LONGSPAN, ...(batchSize === 1 && createBaselines(settings, name)) },
    {
      getFiles,
      getOracleGraph: async () => join((await getFiles()).baseline, GRAPH_FILES.baseline),
      // From cached prompts a batch starts together, so that every timed step has all its sequences.
      prefill: isQuick && batchSize === 1 ? "each-round" : "once",
      warmUp: { promptLength: isQuick ? promptLength : Math.min(promptLength, WARM_UP_LENGTH), newTokens: 8 },
      checkedTokenCount: CHECKED_TOKEN_COUNT,
    },
  );
  const isChecked = isQuick && promptLength <= LONG;
  const timeoutMs = 30_000 + 2e-9 * prefillCost;
  return {
    ...benchmarkCase,
    parameters: {
      ...benchmarkCase.parameters,
      ...(batchSize === 1 && { bytes: getDecodeBytes(layout, promptLength + newTokens / 2) }),
    },
    oracle: isChecked ? benchmarkCase.oracle : undefined,
    processGroup: name,
    rounds: 3,
    timeoutMs: settings.adapterKind === "hardware" ? timeoutMs : 20 * timeoutMs,
  };
}

/** The percentage of the best measured read rate that a decode step reaches. */
function getBandwidthPercent(result: CaseResult, stepMs: number | undefined, run: Run): number | undefined {
  if (!("bytes" in result.parameters)) return undefined;
  return ratio(ratio((100 * Number(result.parameters.bytes)) / 1e6, stepMs), getPeakRate(run, "bytes"));
}

/** How many leading tokens equal Longspan's. It is the only check where the oracle would take too long. */
const countMatchingTokens: Column["value"] = ({ name, series }, result) => {
  const expected = findBackendResult(result, LONGSPAN_NAME)?.series.tokens;
  if (name === LONGSPAN_NAME || !expected || !series.tokens) return undefined;
  const index = expected.findIndex((id, position) => id !== series.tokens[position]);
  return index < 0 ? expected.length : index;
};

function getBatchGoal(results: CaseResult[]): Goal {
  const ratios = results
    .filter(({ parameters }) => parameters.batchSize === BATCH_SIZE)
    .map((batch) => {
      const unbatched = results.find(
        ({ parameters: { model, promptLength, batchSize } }) =>
          batchSize === 1 &&
          model === batch.parameters.model &&
          promptLength === batch.parameters.promptLength,
      );
      const value = ratio(
        getMetric(batch, LONGSPAN_NAME, "stepMs"),
        getMetric(unbatched, LONGSPAN_NAME, "stepMs"),
      );
      return { value: value ?? Number.NaN, note: batch.name };
    });
  // A case without a figure leaves the goal unmeasured.
  const worst =
    ratios.find(({ value }) => Number.isNaN(value)) ?? ratios.toSorted((a, b) => b.value - a.value).at(0);
  return {
    name: `A step of ${BATCH_SIZE} sequences over a step of one`,
    value: worst?.value,
    note: worst && `worst of ${ratios.length}: ${worst.note}`,
    bound: "at most",
    unit: "×",
    threshold: 1.6,
    target: 1.2,
  };
}

function getBandwidthGoal(results: CaseResult[], run: Run): Goal {
  const result = results.find(
    ({ parameters }) => parameters.model === "phi4-mini q4f16" && parameters.promptLength === MAX_LENGTH,
  );
  return {
    name: "Decode's percentage of the measured read bandwidth, Phi-4-mini at 16k",
    value: result && getBandwidthPercent(result, getMetric(result, LONGSPAN_NAME, "stepMs"), run),
    note: result && `of ${getPeakRate(run, "bytes")?.toFixed(0)} GB/s`,
    bound: "at least",
    unit: "%",
    threshold: 55,
    target: 75,
  };
}

export const suite: Suite = {
  title: "Full-size models in q4f16",
  description:
    "Greedy generation, named model, prompt + new tokens. Dispatches and bytes read back are per step. The speedup is for decode.",
  prerequisite: { suite: "limits", caseName: "read" },
  cases(settings) {
    const { model, promptLengths = [SHORT, LONG, MAX_LENGTH], batchSizes = [1, BATCH_SIZE] } = settings;
    const [newTokens] = settings.generationLengths ?? [NEW_TOKENS];
    return (model ? [model] : FULL_SIZE_MODELS).flatMap((name) =>
      promptLengths.flatMap((promptLength, index) =>
        batchSizes
          .filter((batchSize) => batchSize === 1 || index === 0)
          .map((batchSize) => createCase(settings, name, { promptLength, newTokens, batchSize })),
      ),
    );
  },
  columns: [
    ...GENERATION_COLUMNS,
    {
      heading: "% of read limit",
      value: ({ metrics }, result, run) => getBandwidthPercent(result, metrics.stepMs, run),
    },
    { heading: "Tokens matching Longspan", value: countMatchingTokens },
  ],
  compare: "stepMs",
  goals(results, run) {
    const unbatched = results.filter(({ parameters }) => parameters.batchSize === 1);
    const long = unbatched.filter(({ parameters }) => Number(parameters.promptLength) >= LONG);
    const short = unbatched.filter((result) => !long.includes(result));
    return [
      {
        name: "Decode in q4f16, short context",
        ...computeMinSpeedup(short, "stepMs"),
        threshold: 2,
        target: 4,
      },
      {
        name: "Decode in q4f16, long context",
        ...computeMinSpeedup(long, "stepMs"),
        threshold: 2,
        target: 4,
      },
      {
        name: "Time to first token in q4f16",
        ...computeMinSpeedup(unbatched, "firstTokenMs"),
        threshold: 2,
        target: 3,
      },
      getBandwidthGoal(results, run),
      getBatchGoal(results),
    ];
  },
  plots(results) {
    const { model } = results[0].parameters;
    const sweep = results.filter(
      ({ parameters }) => parameters.model === model && parameters.batchSize === 1,
    );
    return [
      {
        name: "gpu-decode",
        title: `Time per token, ${model}`,
        x: { label: "prompt tokens" },
        y: { label: "ms" },
        points: getPlotPoints(sweep, "promptLength", "stepMs"),
      },
    ];
  },
};
