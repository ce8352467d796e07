import { fileURLToPath } from "node:url";
import {
  type Backend,
  createInProcessBackend,
  GENERATION_COLUMNS,
  type GenerationShape,
  generationCase,
  LONGSPAN,
  ORT,
  ORT_GROWING,
} from "../backends/generation-case.js";
import { type Case, LONGSPAN_NAME, type Settings, type Suite } from "../harness/suite.js";
import { getBaselineDirectory, type ModelChoice } from "../models/model-directory.js";
import { TENTH_OF_DEFAULT } from "./generate.js";

const RAW_EXPORT = fileURLToPath(new URL("../../../../fixtures/exports/llama-dynamo", import.meta.url));

function createShape(model: ModelChoice, promptLength: number): GenerationShape {
  return { model, promptLength, newTokens: 16, batchSize: 1 };
}

/** A raw export, with and without the rewriter. ONNX Runtime gets both forms too. */
function createFusionCase(settings: Settings, name: string): Case {
  const getRawBaseline = (): Promise<string> => getBaselineDirectory(settings, { name }, "raw");
  const backends: Record<string, Backend> = {
    [LONGSPAN_NAME]: LONGSPAN,
    "longspan-unfused": createInProcessBackend(async ({ longspan }) =>
      (await import("../backends/longspan-node.js")).openLongspan(longspan, { optimize: false }),
    ),
    ort: ORT,
    "ort-unfused": async (files) => ORT_GROWING({ ...files, baseline: await getRawBaseline() }),
  };
  const benchmarkCase = generationCase(
    settings,
    createShape({ name }, settings.promptLengths?.[0] ?? 24),
    backends,
  );
  return { ...benchmarkCase, prepare: () => getRawBaseline().then(benchmarkCase.prepare) };
}

export const suite: Suite = {
  title: "Model configurations",
  description:
    "A raw export, fused and unfused (the default is tiny, so it shows overheads; `--model` takes another); each weight type; a growing cache; a window. The speedup is for decode.",
  cases(settings) {
    if (settings.model) return [createFusionCase(settings, settings.model)];
    if (settings.mode === "quick") return [];
    const precisions: ModelChoice[] = [
      { name: `${TENTH_OF_DEFAULT},dtype=f32` },
      { name: `${TENTH_OF_DEFAULT},dtype=f16` },
      { name: TENTH_OF_DEFAULT, quantize: "q8" },
      { name: TENTH_OF_DEFAULT, quantize: "q4" },
    ];
    const both = { [LONGSPAN_NAME]: LONGSPAN, ort: ORT };
    return [
      createFusionCase(settings, RAW_EXPORT),
      ...precisions.map((model) => generationCase(settings, createShape(model, 24), both)),
      generationCase(settings, createShape(precisions[3], 2048), { ...both, "ort-growing": ORT_GROWING }),
      generationCase(
        settings,
        createShape({ name: `${TENTH_OF_DEFAULT},window=512`, quantize: "q4" }, 2048),
        both,
      ),
    ];
  },
  columns: GENERATION_COLUMNS,
  compare: "stepMs",
};
