import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { createComputedSource, type Model, readChunks } from "@longspan/ir";
import { replaceFile, saveModelFile, writeFileAtomic } from "@longspan/ir/node";
import { quantizeWeights } from "@longspan/rewriter";
import { openGpu } from "@longspan/runtime/node";
import type { ModelFolder } from "../files/model-folder.js";
import { type Configs, readConfigs } from "../load/configs.js";
import { createGenaiConfig } from "../load/genai-config.js";
import {
  type GraphOptions,
  type LoadedGraph,
  loadDecoderGraph,
  readCheckpointConfig,
} from "../load/load-graph.js";
import { LoadError } from "../load-error.js";
import { calibrate } from "../quantization/calibrate.js";
import { loadTokenizer, TOKENIZER_FILES } from "../text/load-tokenizer.js";
import { type ModelSource, type SourceOptions, withRepository } from "./open-folder.js";

export interface BuildOptions
  extends SourceOptions,
    Pick<GraphOptions, "quantize" | "families" | "operators"> {
  /** With `quantize: "q4"`, runs the unquantized model on the GPU first, to find the weights that matter most. */
  calibrate?: boolean;
  /** The text to calibrate on, which implies `calibrate`. By default the model samples its own. */
  calibrationText?: string;
}

const CONFIG_FILE = "genai_config.json";

/**
 * Writes an onnxruntime-genai directory for a safetensors checkpoint, streaming the weights. A new directory is created
 * atomically. In an existing one, each file is replaced atomically, the model first, and unrelated files are kept.
 *
 * @returns The graph that was written.
 */
export async function buildFolder(
  source: ModelSource,
  outputDirectory: string,
  options: BuildOptions = {},
): Promise<Model> {
  const isCalibrated = checkCalibrationOptions(options);
  return withRepository(source, options, async (opened) => {
    const repository = addAbortSignal(opened.folder, options.signal);
    const configs = await readConfigs(repository, "safetensors");
    const graph = await loadDecoderGraph(repository, configs, {
      variant: "safetensors",
      families: options.families,
      operators: options.operators,
      quantize: isCalibrated ? undefined : options.quantize,
    });
    const config = createGenaiConfig(
      (await readCheckpointConfig(repository, configs, options)).architecture,
      graph.model.graph,
      configs,
      graph.options.contextLength as number,
    );
    await Promise.all(
      TOKENIZER_FILES.map(async (name) => (await repository.has(name)) && repository.open(name)),
    );
    if (isCalibrated) await quantizeWithCalibration(repository, graph, options);

    const writeFiles = (target: string): Promise<void> =>
      saveModelFile(graph.model, join(target, "model.onnx"), {
        async afterCommit() {
          await copyTokenizer(repository, target);
          await writeGenerationConfig(repository, configs, target);
          await writeFileAtomic(join(target, CONFIG_FILE), `${JSON.stringify(config, undefined, 2)}\n`);
        },
      });
    await (existsSync(outputDirectory)
      ? writeFiles(outputDirectory)
      : replaceFile(outputDirectory, writeFiles));
    return graph.model;
  });
}

/** @returns Whether the options request calibration. */
function checkCalibrationOptions({ calibrate, calibrationText, quantize }: BuildOptions): boolean {
  if (calibrate === false && calibrationText !== undefined) {
    throw new LoadError("invalid-option", { problem: "calibrationText is set, but calibrate is false." });
  }
  if (!calibrate && calibrationText === undefined) return false;
  if (quantize === "q4") return true;
  throw new LoadError("invalid-option", {
    problem: `Calibration needs quantize to be "q4", not ${JSON.stringify(quantize)}.`,
  });
}

async function quantizeWithCalibration(
  repository: ModelFolder,
  graph: LoadedGraph,
  { calibrationText: text, signal }: BuildOptions,
): Promise<void> {
  const tokenizer = await loadTokenizer(repository);
  const gpu = await openGpu();
  try {
    const inputMeanSquares = await calibrate(gpu, graph, { text, tokenizer, signal });
    quantizeWeights(graph.model, { bits: 4, inputMeanSquares });
  } finally {
    gpu.dispose();
  }
}

/** The same repository, whose reads fail once `signal` is aborted. That stops a write midway, and so undoes it. */
function addAbortSignal(repository: ModelFolder, signal: AbortSignal | undefined): ModelFolder {
  return {
    name: repository.name,
    has: (path) => repository.has(path),
    notFound: (what) => repository.notFound(what),
    close: () => repository.close(),
    async open(path) {
      const source = await repository.open(path);
      return createComputedSource(source.size, (offset, length) => {
        signal?.throwIfAborted();
        return source.read(offset, length);
      });
    },
  };
}

async function copyTokenizer(repository: ModelFolder, target: string): Promise<void> {
  // An earlier build's chat template must not be mistaken for this model's.
  const replacesTokenizer = existsSync(join(target, CONFIG_FILE)) && (await repository.has("tokenizer.json"));
  for (const name of TOKENIZER_FILES) {
    if (await repository.has(name))
      await writeFileAtomic(join(target, name), readChunks(await repository.open(name)));
    else if (replacesTokenizer) await rm(join(target, name), { force: true });
  }
}

/** `search` in genai_config.json has no keys for most of the generation settings. */
async function writeGenerationConfig(
  repository: ModelFolder,
  configs: Configs,
  target: string,
): Promise<void> {
  const name = "generation_config.json";
  const { bos_token_id, pad_token_id } = configs.transformers ?? {};
  const content = (await repository.has(name))
    ? readChunks(await repository.open(name))
    : `${JSON.stringify({ bos_token_id, pad_token_id, ...configs.search }, undefined, 2)}\n`;
  await writeFileAtomic(join(target, name), content);
}
