import type { GenerationSettings } from "../generation/settings.js";
import type { Configs } from "./configs.js";
import { DIRECT_KEYS, type SearchConfig } from "./search-config.js";

/** Both transformers and onnxruntime-genai sample from this many tokens unless told otherwise. */
const DEFAULT_TOP_K = 50;

/** The generation config's settings. `max_length` is ignored: exporters set it to 20, or to the context length. */
export function getGenerationDefaults(search: SearchConfig): GenerationSettings {
  const {
    top_p: topP = 1,
    random_seed: seed = -1,
    stop_strings: stop,
    forced_eos_token_id: forcedEos,
  } = search;
  const topK = search.top_k ?? (search.do_sample ? DEFAULT_TOP_K : 0);
  const directEntries = Object.entries(search)
    .filter(([key]) => key in DIRECT_KEYS)
    .map(([key, value]) => [key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()), value]);
  const settings: GenerationSettings = {
    ...Object.fromEntries(directEntries),
    // A top_k of 1 means greedy. As `topK` it would override the temperature of a request.
    temperature: search.do_sample && topK !== 1 ? (search.temperature ?? 1) : 0,
    topK: topK > 1 ? topK : undefined,
    topP: topP > 0 && topP < 1 ? topP : undefined,
    repetitionPenalty: search.repetition_penalty || undefined,
    minLength: search.min_new_tokens === undefined ? search.min_length : undefined, // As in transformers.
    forcedEosTokenId: typeof forcedEos === "number" ? [forcedEos] : forcedEos,
    seed: seed >= 0 ? seed : undefined,
    stop: typeof stop === "string" ? [stop] : stop,
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

/** The keys that select a decoding method other than greedy search or sampling from the model's logits. */
export function findUnsupportedKeys(search: SearchConfig): string[] {
  const { dola_layers, constraints, force_words_ids, watermarking_config, token_healing } = search;
  const isSet = {
    num_beams: (search.num_beams ?? 1) > 1,
    penalty_alpha:
      (search.penalty_alpha ?? 0) > 0 && !search.do_sample && (search.top_k ?? DEFAULT_TOP_K) > 1,
    guidance_scale: (search.guidance_scale ?? 1) !== 1,
    dola_layers,
    constraints,
    force_words_ids,
    watermarking_config,
    token_healing,
  };
  return Object.entries(isSet).flatMap(([key, value]) => (value ? [key] : []));
}

/** From the first config that names any, or else the tokenizer's. onnxruntime-genai falls back on the pad id. */
export function getEosTokenIds({ genai, search, transformers }: Configs, tokenizerEosId?: number): number[] {
  const configuredIds = genai?.model.eos_token_id ?? search.eos_token_id ?? transformers?.eos_token_id;
  return [configuredIds ?? genai?.model.pad_token_id ?? tokenizerEosId ?? []].flat().filter((id) => id >= 0);
}
