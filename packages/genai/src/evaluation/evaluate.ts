import type { Cache, Engine } from "@longspan/runtime";
import { GenerationError } from "../generation/generation-error.js";
import type { LanguageModel } from "../generation/language-model.js";
import { createCacheStrategy } from "../generation/long-rope.js";
import { checkTokenIds } from "../generation/prompt.js";
import { computeKlDivergence, createDistribution } from "./distribution.js";
import { splitIntoWindows, type WindowOptions } from "./windows.js";

export interface EvaluationOptions extends WindowOptions {
  /** Called as tokens are scored. */
  onProgress?: (progress: { loaded: number; total: number }) => void;
  signal?: AbortSignal;
}

/** One model's means over the predicted tokens. */
export interface Evaluation {
  /** The tokens that were predicted: all but the first of each window. */
  tokenCount: number;
  /** exp(mean negative log-probability of the next token). */
  perplexity: number;
  /** KL(reference ‖ model), in nats. */
  klDivergence: number;
  /** The fraction of positions at which the model's most probable token is the reference's. */
  topTokenAgreement: number;
}

/** The maximum number of logits that are read from one model at a time: 64 MiB, whatever the text's length. */
const MAX_LOGIT_COUNT = 2 ** 24;

/**
 * Scores a text, or token ids, with each model through its engine's prefill. The first model is the reference, and its
 * tokenizer encodes the text.
 *
 * @example
 * const [, { klDivergence }] = await evaluateModels([unquantized, quantized], text);
 */
export async function evaluateModels(
  models: readonly LanguageModel[],
  text: string | readonly number[],
  options: EvaluationOptions = {},
): Promise<Evaluation[]> {
  const vocabSize = getSharedVocabSize(models);
  const contextLength = Math.min(...models.map((model) => model.contextLength));
  const windows = splitIntoWindows(text, { tokenizer: models[0].tokenizer, contextLength }, options);
  for (const window of windows) checkTokenIds("the text", window, vocabSize);
  const tokenCount = windows.reduce((sum, window) => sum + window.length - 1, 0);
  // A power of two, so that the tiles of the matmuls are full.
  const chunkSize = 2 ** Math.floor(Math.log2(Math.max(1, MAX_LOGIT_COUNT / vocabSize)));
  const sums = models.map(() => ({ logProbability: 0, klDivergence: 0, agreementCount: 0 }));
  let scoredCount = 0;

  const scoreToken = (logits: readonly Float32Array[], nextId: number): void => {
    const distributions = logits.map(createDistribution);
    const [reference] = distributions;
    for (const [index, distribution] of distributions.entries()) {
      sums[index].logProbability += distribution.logits[nextId] - distribution.logSum;
      sums[index].klDivergence += computeKlDivergence(reference, distribution);
      sums[index].agreementCount += Number(distribution.topId === reference.topId);
    }
    scoredCount++;
  };

  for (const window of windows) {
    const inputIds = window.slice(0, -1);
    const caches = models.map(({ engine }) => createWindowCache(engine, window.length));
    try {
      for (let start = 0; start < inputIds.length; start += chunkSize) {
        options.signal?.throwIfAborted();
        const ids = inputIds.slice(start, start + chunkSize);
        const chunks = await Promise.all(
          models.map(({ engine }, index) => readLogits(engine, caches[index], ids)),
        );
        for (const row of ids.keys()) {
          const logits = chunks.map((chunk) => chunk.subarray(row * vocabSize, (row + 1) * vocabSize));
          scoreToken(logits, window[start + row + 1]);
        }
        options.onProgress?.({ loaded: scoredCount, total: tokenCount });
      }
    } finally {
      for (const cache of caches) cache.dispose();
    }
  }
  return sums.map(({ logProbability, klDivergence, agreementCount }) => ({
    tokenCount,
    perplexity: Math.exp(-logProbability / tokenCount),
    klDivergence: klDivergence / tokenCount,
    topTokenAgreement: agreementCount / tokenCount,
  }));
}

function getSharedVocabSize(models: readonly LanguageModel[]): number {
  const sizes = models.map(({ engine }) => engine.vocabSize);
  if (new Set(sizes).size === 1) return sizes[0];
  throw new GenerationError("invalid-setting", {
    problem: `The vocabulary sizes of the models are [${sizes.join(", ")}]; expected one or more models with the same size.`,
  });
}

/** As in one forward pass of transformers, the entire window uses the variant of its full length. */
function createWindowCache(engine: Engine, windowLength: number): Cache {
  const { variants } = createCacheStrategy(engine, { firstLength: windowLength, lastLength: windowLength });
  return engine.createCache(variants[0], windowLength);
}

async function readLogits(engine: Engine, cache: Cache, ids: readonly number[]): Promise<Float32Array> {
  if (engine.allLogits) return engine.allLogits(cache, ids);
  throw new GenerationError("invalid-setting", {
    problem: "The model's engine does not implement allLogits.",
  });
}
