import {
  GENERATION_COLUMNS,
  type GenerationShape,
  generationCase,
  getAllBackends,
  LONGSPAN,
  ORT,
} from "../backends/generation-case.js";
import { computeMinSpeedup, getPlotPoints } from "../harness/goals.js";
import { LONGSPAN_NAME, type Settings, type Suite } from "../harness/suite.js";
import { DEFAULT_MODEL, type ModelChoice, selectModels } from "../models/model-directory.js";

const [SHORT, LONG] = [128, 3584];

/** A tenth of the default model's layers and vocabulary: the same mix of work, where a software adapter is too slow. */
export const TENTH_OF_DEFAULT = "synthetic:smollm2:layers=3,vocab=4915";

/** Other head layouts, at their models' real widths. */
const OTHER_LAYOUTS = [
  "synthetic:phi4-mini:layers=1,vocab=6252",
  "synthetic:phi3.5-mini:layers=1,vocab=1002",
  "synthetic:gemma3:layers=1,vocab=10082",
  "synthetic:qwen2.5:layers=2,vocab=12661",
];

function getDefaultShapes({ mode, adapterKind }: Settings): GenerationShape[] {
  const isSoftware = adapterKind === "software";
  const newTokens = isSoftware ? { quick: 6, full: 12 }[mode] : 128;
  const createShape = (model: ModelChoice, promptLength: number, batchSize = 1): GenerationShape => ({
    model,
    promptLength,
    newTokens,
    batchSize,
  });
  const createQ4Model = (name: string): ModelChoice => ({ name, quantize: "q4" });
  if (mode === "quick") {
    const long = createQ4Model(isSoftware ? TENTH_OF_DEFAULT : DEFAULT_MODEL);
    return [
      { ...createShape({ name: DEFAULT_MODEL }, 24), newTokens: isSoftware ? 3 : newTokens },
      createShape(createQ4Model(DEFAULT_MODEL), SHORT),
      createShape(long, LONG),
    ];
  }
  return [
    createShape({ name: DEFAULT_MODEL }, SHORT),
    createShape(createQ4Model(DEFAULT_MODEL), SHORT),
    createShape(createQ4Model(DEFAULT_MODEL), LONG),
    createShape(createQ4Model(TENTH_OF_DEFAULT), SHORT, 4),
    ...OTHER_LAYOUTS.map((name) => createShape(createQ4Model(name), SHORT)),
  ];
}

/** Every combination of the user's lists, as in onnxruntime-genai's benchmark_e2e.py. */
export function selectShapes(settings: Settings, defaultShapes: GenerationShape[]): GenerationShape[] {
  const { model, quantize, promptLengths, generationLengths, batchSizes } = settings;
  if (!(model || quantize || promptLengths || generationLengths || batchSizes)) return defaultShapes;
  return selectModels(settings, [defaultShapes[0].model]).flatMap((choice) =>
    (batchSizes ?? [1]).flatMap((batchSize) =>
      (promptLengths ?? [defaultShapes[0].promptLength]).flatMap((promptLength) =>
        (generationLengths ?? [32]).map((newTokens) => ({
          model: choice,
          promptLength,
          newTokens,
          batchSize,
        })),
      ),
    ),
  );
}

export const suite: Suite = {
  title: "End-to-end generation",
  description:
    "Greedy generation, named model, prompt + new tokens. Dispatches and bytes read back are per step. The speedup is for decode.",
  cases(settings) {
    const defaultShapes = getDefaultShapes(settings);
    return selectShapes(settings, defaultShapes).map((shape) => {
      // transformers.js runs ONNX Runtime's kernels, so one default case is enough.
      const usesAllBackends =
        !defaultShapes.includes(shape) || (settings.mode === "full" && shape === defaultShapes[1]);
      return generationCase(
        settings,
        shape,
        usesAllBackends ? getAllBackends() : { [LONGSPAN_NAME]: LONGSPAN, ort: ORT },
      );
    });
  },
  columns: GENERATION_COLUMNS,
  compare: "stepMs",
  goals(results) {
    const long = results.filter(({ parameters }) => Number(parameters.promptLength) >= 3500);
    const short = results.filter((result) => !long.includes(result));
    return [
      {
        name: "Decode at 3.5k context and beyond, end to end",
        ...computeMinSpeedup(long, "stepMs"),
        threshold: 2,
        target: 3,
      },
      { name: "Decode at short context", ...computeMinSpeedup(short, "stepMs"), threshold: 1.3, target: 2 },
      {
        name: "Time to first token",
        ...computeMinSpeedup(results, "firstTokenMs"),
        threshold: 1.3,
        target: 2,
      },
    ];
  },
  plots(results) {
    const [{ model }] = results.map(({ parameters }) => parameters);
    const sweep = results.filter(
      ({ parameters }) => parameters.model === model && parameters.batchSize === 1,
    );
    if (new Set(sweep.map(({ parameters }) => parameters.promptLength)).size < 3) return [];
    return [
      {
        name: "generate",
        title: `Time per token, ${model}`,
        x: { label: "prompt tokens" },
        y: { label: "ms" },
        points: getPlotPoints(sweep, "promptLength", "stepMs"),
      },
    ];
  },
};
