import { readContextLength } from "@longspan/rewriter";
import type { DecoderOptions } from "@longspan/runtime";
import { LoadError } from "../load-error.js";
import type { Configs, GenaiConfig, Validated } from "./configs.js";
import type { Layout } from "./layout.js";

/** WebGPU's and TensorRT-RTX's names for one provider option. */
const OFFSET_KEYS = ["multiRotaryCacheConcatOffset", "multi_rotary_cache_concat_offset"];

/** The engine options that the configs specify. */
export function getDecoderOptions({ genai, transformers }: Configs, layout: Layout): DecoderOptions {
  const contextLength =
    transformers && (readContextLength(transformers.source.json) ?? transformers.n_positions);
  if (!genai || layout.kind !== "genai") return { contextLength };
  const { inputs, outputs } = genai.model.decoder;
  const names = Object.entries({ ...inputs, ...outputs }).filter(([, name]) => typeof name === "string");
  return {
    contextLength: genai.model.context_length ?? contextLength,
    names: Object.fromEntries(names) as Record<string, string>,
    longRopeOffset: readLongRopeOffset(genai),
  };
}

function readLongRopeOffset({ model, source }: Validated<GenaiConfig>): number | undefined {
  const providers = (model.decoder.session_options?.provider_options ?? []).flatMap(Object.values);
  const configuredOffset = providers
    .flatMap((options) => OFFSET_KEYS.flatMap((key) => options?.[key] ?? []))
    .at(0);
  const offset = Number(configuredOffset ?? 0);
  if (!Number.isSafeInteger(offset) || offset < 0) {
    throw new LoadError("invalid-config", {
      where: source.file,
      problem: `"${OFFSET_KEYS[0]}" is ${JSON.stringify(configuredOffset)}; expected a number of rows.`,
    });
  }
  return offset > 0 ? offset : undefined;
}
