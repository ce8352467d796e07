import { readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { findPackageDirectory } from "../harness/environment.js";
import { createMetricColumn } from "../harness/goals.js";
import { ratio } from "../harness/statistics.js";
import {
  type Case,
  type Check,
  type Column,
  LONGSPAN_NAME,
  type Runner,
  type Settings,
} from "../harness/suite.js";
import { BASELINE_GRAPH } from "../models/baseline-graph.js";
import {
  formatModelLabel,
  getBaselineDirectory,
  getModelDirectory,
  type ModelChoice,
} from "../models/model-directory.js";
import { createRandomIntegers } from "../workloads/random.js";
import { loadDriver } from "./driver.js";
import { type Generator, type TimedGeneration, timeGeneration } from "./generator.js";

export const MEGABYTE = 1e6;
/** Prompts take ids from the start of the vocabulary, which every model has. */
const PROMPT_VOCAB_SIZE = 48;
/** A longer prompt is prefilled once. */
const MAX_REPEATED_PROMPT_LENGTH = 1024;
const WARM_UP_PROMPT_LENGTH = 160;

/** A model's directories for Longspan and for the baselines. */
export interface ModelFiles {
  longspan: string;
  baseline: string;
}

export interface GenerationCounts {
  promptLength: number;
  newTokens: number;
  batchSize: number;
}

export interface GenerationShape extends GenerationCounts {
  model: ModelChoice;
}

export interface GenerationMethod {
  /** Writes the files on first use. */
  getFiles(): Promise<ModelFiles>;
  getOracleGraph(): Promise<string>;
  /** With `once`, the rounds after the first timed one go back to the prompt's end and decode again. */
  prefill: "once" | "each-round";
  warmUp: Omit<GenerationCounts, "batchSize">;
  /** The leading tokens of each sequence that the oracle checks. @default all */
  checkedTokenCount?: number;
}

/** Generates once, in Node or in the browser. */
export type Generate = (prompts: number[][], count: number) => Promise<TimedGeneration>;

export type Backend = (
  files: ModelFiles,
) => Promise<{ generate: Generate; profile?: Generator["profile"]; note?: string }>;

export async function getModelFiles(settings: Settings, model: ModelChoice): Promise<ModelFiles> {
  return {
    longspan: await getModelDirectory(settings, model.name, model.quantize),
    baseline: await getBaselineDirectory(settings, model),
  };
}

export function createRandomPrompts(seed: number, length: number, batchSize = 1): number[][] {
  return Array.from({ length: batchSize }, (_, sequenceIndex) =>
    createRandomIntegers(`prompt ${seed} ${sequenceIndex}`, length, PROMPT_VOCAB_SIZE),
  );
}

/** On a software adapter this includes the "GPU" memory. */
export function getPeakHostBytes(): number {
  return process.resourceUsage().maxRSS * 1024;
}

export function createInProcessBackend(open: (files: ModelFiles) => Promise<Generator>): Backend {
  return async (files) => {
    const generator = await open(files);
    return {
      profile: generator.profile,
      async generate(prompts, count) {
        const timed = await timeGeneration(generator, prompts, count);
        return { ...timed, metrics: { ...timed.metrics, peakHostBytes: getPeakHostBytes() } };
      },
    };
  };
}

export const LONGSPAN = createInProcessBackend(async ({ longspan }) =>
  (await import("./longspan-node.js")).openLongspan(longspan),
);

export const ORT = createInProcessBackend(async ({ baseline }) =>
  (await import("./ort-node.js")).openOrtInPlace(join(baseline, BASELINE_GRAPH)),
);

export async function readLayerCount(baseline: string): Promise<number> {
  return JSON.parse(await readFile(join(baseline, "config.json"), "utf8")).num_hidden_layers;
}

export const ORT_GROWING = createInProcessBackend(async ({ baseline }) =>
  (await import("./ort-node.js")).openOrtGrowing(
    join(baseline, BASELINE_GRAPH),
    await readLayerCount(baseline),
  ),
);

const TRANSFORMERS = createInProcessBackend(async ({ baseline }) => {
  await loadDriver();
  const { openTransformers } = await import("./transformers-generator.js");
  const executionProviders = [{ name: "webgpu", validationMode: "disabled" }];
  return openTransformers(dirname(baseline), basename(baseline), () => ({}), { executionProviders });
});

/** The archive for GPU hosts leaves transformers.js out. */
export function getAllBackends(): Record<string, Backend> {
  const hasTransformers = findPackageDirectory("@huggingface/transformers") !== undefined;
  return { [LONGSPAN_NAME]: LONGSPAN, ort: ORT, ...(hasTransformers && { "transformers.js": TRANSFORMERS }) };
}

/** What each backend and oracle of this process has loaded. A process serves one backend and one model. */
let loadedBackend: ReturnType<Backend> | undefined;
let loadedOracle: Promise<(prompts: number[][]) => Check> | undefined;

function createOracle(
  { promptLength, newTokens, batchSize }: GenerationCounts,
  {
    getOracleGraph,
    checkedTokenCount = newTokens,
  }: Pick<GenerationMethod, "getOracleGraph" | "checkedTokenCount">,
): Case["oracle"] {
  return async () => {
    loadedOracle ??= (await import("./ort-node.js")).createTokenOracle(await getOracleGraph());
    const createCheck = await loadedOracle;
    return (output) => {
      const [seed, ...ids] = Array.from(output);
      if (ids.length !== batchSize * newTokens) return `${ids.length} tokens were generated`;
      const checkedIds = ids.filter((_, index) => index % newTokens < checkedTokenCount);
      return createCheck(createRandomPrompts(seed, promptLength, batchSize))(checkedIds);
    };
  };
}

async function getBaselineGraph(settings: Settings, model: ModelChoice): Promise<string> {
  return join(await getBaselineDirectory(settings, model), BASELINE_GRAPH);
}

/** The oracle for outputs that are the seed of their prompts, followed by the ids generated. */
export function createGenerationOracle(settings: Settings, shape: GenerationShape): Case["oracle"] {
  return createOracle(shape, { getOracleGraph: () => getBaselineGraph(settings, shape.model) });
}

/** A prompt of random ids, then greedy decoding, on a checkpoint or an export. */
export function generationCase(
  settings: Settings,
  shape: GenerationShape,
  backends: Record<string, Backend>,
): Case {
  const { model, promptLength, newTokens, batchSize } = shape;
  const isLong = promptLength > MAX_REPEATED_PROMPT_LENGTH;
  return {
    ...createGenerationCase(formatModelLabel(model), shape, backends, {
      getFiles: () => getModelFiles(settings, model),
      getOracleGraph: () => getBaselineGraph(settings, model),
      prefill: isLong ? "once" : "each-round",
      warmUp: { promptLength: isLong ? WARM_UP_PROMPT_LENGTH : promptLength, newTokens: 3 },
    }),
    rounds: settings.mode === "quick" ? 2 : 3,
    timeoutMs: 120_000 + 50 * batchSize * (promptLength + 10 * newTokens),
  };
}

export function createGenerationCase(
  label: string,
  counts: GenerationCounts,
  backends: Record<string, Backend>,
  method: GenerationMethod,
): Case {
  const { promptLength, newTokens, batchSize } = counts;
  const open = async (backend: Backend): Promise<Runner> => {
    loadedBackend ??= backend(await method.getFiles());
    const { generate, profile, note } = await loadedBackend;
    let output: number[] = [];
    let prompts: number[][] = [];
    return {
      async run(round) {
        const seed = method.prefill === "once" ? Math.min(round, 1) : round;
        const lengths = round === 0 ? method.warmUp : counts;
        prompts = createRandomPrompts(seed, lengths.promptLength, batchSize);
        const { tokens, ...sample } = await generate(prompts, lengths.newTokens);
        output = [seed, ...tokens.flat()];
        if (seed !== round) delete sample.metrics.firstTokenMs;
        return { note, ...sample, series: { ...sample.series, tokens: tokens[0] } };
      },
      output: () => output,
      profile:
        profile &&
        (async () => ({
          "a decode step": await profile(() => generate(prompts, newTokens), newTokens),
          prefill: await profile(() => generate(createRandomPrompts(-1, promptLength, batchSize), 1), 1),
        })),
    };
  };
  return {
    name: `${label}, ${batchSize > 1 ? `${batchSize} × ` : ""}${promptLength}+${newTokens}`,
    parameters: { model: label, promptLength, newTokens, batchSize },
    prepare: method.getFiles,
    backends: Object.fromEntries(
      Object.entries(backends).map(([name, backend]) => [name, () => open(backend)]),
    ),
    oracle: createOracle(counts, method),
  };
}

function createTokenRateColumn(heading: string, metric: string, tokens?: string): Column {
  return {
    heading,
    value: ({ metrics }, { parameters }) =>
      ratio(1000 * Number(parameters.batchSize) * (tokens ? Number(parameters[tokens]) : 1), metrics[metric]),
  };
}

export const GENERATION_COLUMNS: Column[] = [
  createMetricColumn("First token ms", "firstTokenMs"),
  createTokenRateColumn("Prefill tok/s", "firstTokenMs", "promptLength"),
  createTokenRateColumn("Decode tok/s", "stepMs"),
  createMetricColumn("p50 ms", "p50"),
  createMetricColumn("p99 ms", "p99"),
  createMetricColumn("Worst ms", "worst"),
  createMetricColumn("GPU MB", "peakGpuBytes", 1 / MEGABYTE),
  createMetricColumn("Host MB", "peakHostBytes", 1 / MEGABYTE),
  createMetricColumn("Dispatches", "dispatches"),
  createMetricColumn("Bytes read", "bytesRead"),
];
