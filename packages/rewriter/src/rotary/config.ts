import * as v from "valibot";
import { RewriteError } from "../errors.js";
import {
  computeBasePowers,
  computeLlama3Frequencies,
  computeLongRopeAttentionFactor,
  computeScaledFrequencies,
  computeYarnAttentionFactor,
  computeYarnFrequencies,
} from "./frequencies.js";
import type { RotaryFrequencies, RotarySettings } from "./tables.js";

/** The maximum row count of a table: positions must be exact in float32. */
export const MAX_POSITIONS = 2 ** 24;
const MAX_HEAD_SIZE = 2 ** 12;

const positive = v.pipe(v.number(), v.finite(), v.gtValue(0));
const number = v.nullish(positive);
const length = v.nullish(v.pipe(v.number(), v.safeInteger(), v.gtValue(0), v.maxValue(MAX_POSITIONS)));

/** What transformers 4 keeps at the top level, and transformers 5 in `rope_parameters`. */
const sharedFields = {
  rope_theta: number,
  partial_rotary_factor: v.nullish(v.pipe(positive, v.maxValue(1))),
  original_max_position_embeddings: length,
};

const ropeParametersSchema = v.object({
  ...sharedFields,
  rope_type: v.nullish(v.string()),
  type: v.nullish(v.string()),
  factor: number,
  attention_factor: number,
  low_freq_factor: number,
  high_freq_factor: number,
  beta_fast: number,
  beta_slow: number,
  mscale: v.nullish(v.pipe(v.number(), v.finite())),
  mscale_all_dim: v.nullish(v.pipe(v.number(), v.finite())),
  truncate: v.nullish(v.boolean()),
  short_factor: v.nullish(v.array(positive)),
  long_factor: v.nullish(v.array(positive)),
  short_mscale: number,
  long_mscale: number,
});

const anyObject = v.nullish(
  v.pipe(
    v.custom((value) => !Array.isArray(value)),
    v.record(v.string(), v.unknown()),
  ),
);

const configSchema = v.object({
  ...sharedFields,
  model_type: v.nullish(v.string()),
  head_dim: length,
  hidden_size: length,
  num_attention_heads: length,
  max_position_embeddings: length,
  rope_local_base_freq: number,
  rope_parameters: anyObject,
  rope_scaling: anyObject,
});

/** Both `config.json` and `genai_config.json` state a context length. */
const lengthSchema = v.object({
  max_position_embeddings: length,
  model: v.fallback(v.nullish(v.object({ context_length: length })), undefined),
});

type Config = v.InferOutput<typeof configSchema>;
type RopeParameters = v.InferOutput<typeof ropeParametersSchema>;

export interface RotaryConfigOptions {
  /** For models such as Gemma 3, whose windowed layers have separate settings. @default "full_attention" */
  layerType?: string;
}

/**
 * The rotary settings of a Hugging Face `config.json`, from transformers 4 or 5: default, linear, proportional,
 * llama3, yarn or longrope. Throws `invalid-config` or `unsupported-rotary`.
 */
export function readRotaryConfig(json: unknown, options: RotaryConfigOptions = {}): RotarySettings {
  const config = parseConfig(configSchema, getTextConfig(json));
  const rope = getRopeParameters(config, options.layerType ?? "full_attention");
  const ropeType = getRopeType(config, rope);
  const maxLength = requireField(config, "max_position_embeddings");
  const originalLength = getOriginalLength(config, rope);
  const theta = rope.rope_theta ?? config.rope_theta ?? getDefaultTheta(config);
  const rotatedFraction = rope.partial_rotary_factor ?? config.partial_rotary_factor ?? 1;
  const base = computeBasePowers(
    theta,
    getRotaryDim(config, ropeType === "proportional" ? 1 : rotatedFraction),
  );
  const unscaled = { attentionFactor: 1, maxPositions: maxLength };

  switch (ropeType) {
    // Dynamic scaling starts only past max_position_embeddings, where the tables end.
    case "default":
    case "dynamic":
      return { ...unscaled, frequencies: computeScaledFrequencies(base, () => 1) };
    case "linear": {
      const factor = Math.fround(requireField(rope, "factor"));
      return {
        ...unscaled,
        frequencies: computeScaledFrequencies(base, () => 1).map((frequency) => frequency / factor),
      };
    }
    // Pairs span the entire head, and those past `rotatedFraction` of it have frequency 0.
    case "proportional": {
      const factor = Math.fround(rope.factor ?? 1);
      const frequencies = computeScaledFrequencies(base, () => 1).map((frequency) => frequency / factor);
      return { ...unscaled, frequencies: frequencies.fill(0, Math.floor(rotatedFraction * base.length)) };
    }
    case "llama3": {
      const frequencies = computeLlama3Frequencies(base, {
        factor: requireField(rope, "factor"),
        lowFrequencyFactor: requireField(rope, "low_freq_factor"),
        highFrequencyFactor: requireField(rope, "high_freq_factor"),
        originalLength,
      });
      return { ...unscaled, frequencies };
    }
    case "yarn": {
      const factor = rope.factor ?? maxLength / originalLength;
      const scaled = readYarnFrequencies(base, rope, { theta, factor, originalLength });
      return { ...scaled, maxPositions: getYarnLength(config, rope) };
    }
    case "longrope": {
      const attentionFactor =
        rope.attention_factor ??
        computeLongRopeAttentionFactor(rope.factor ?? maxLength / originalLength, originalLength);
      const readFactorSet = (factorSet: "short" | "long"): RotaryFrequencies => ({
        frequencies: readLongRopeFrequencies(base, rope, `${factorSet}_factor`),
        attentionFactor: rope[`${factorSet}_mscale`] ?? attentionFactor,
      });
      const long = { ...readFactorSet("long"), threshold: originalLength };
      return {
        ...readFactorSet("short"),
        maxPositions: maxLength,
        long: maxLength > originalLength ? long : undefined,
      };
    }
    default:
      throw new RewriteError("unsupported-rotary", {
        problem: `The config's rope type is ${JSON.stringify(ropeType)}.`,
        hint: "The known types are default, linear, dynamic, proportional, llama3, yarn and longrope.",
      });
  }
}

/** The settings of a config that specifies LongRoPE; undefined for any other. */
export function readLongRopeConfig(json: unknown): RotarySettings | undefined {
  const config = parseConfig(configSchema, getTextConfig(json));
  return getRopeType(config, getRopeParameters(config, "full_attention")) === "longrope"
    ? readRotaryConfig(json)
    : undefined;
}

/** The longest sequence that a `config.json` or `genai_config.json` allows, if specified. */
export function readContextLength(json: unknown): number | undefined {
  const lengths = parseConfig(lengthSchema, getTextConfig(json));
  const config = parseConfig(configSchema, getTextConfig(json));
  const rope = getRopeParameters(config, "full_attention");
  if (config.max_position_embeddings && getRopeType(config, rope) === "yarn")
    return getYarnLength(config, rope);
  return lengths.max_position_embeddings ?? lengths.model?.context_length ?? undefined;
}

/** A multimodal model keeps its decoder's settings one level down. */
function getTextConfig(json: unknown): unknown {
  return parseConfig(v.object({ text_config: anyObject }), json).text_config ?? json;
}

function getOriginalLength(config: Config, rope: RopeParameters): number {
  const declared = config.original_max_position_embeddings ?? rope.original_max_position_embeddings;
  return declared ?? (config.model_type === "phi3" ? 4096 : requireField(config, "max_position_embeddings"));
}

function getYarnLength(config: Config, rope: RopeParameters): number {
  const scaledLength = Math.floor((rope.factor ?? 0) * getOriginalLength(config, rope));
  return Math.max(requireField(config, "max_position_embeddings"), Math.min(scaledLength, MAX_POSITIONS));
}

/** The settings of one layer type. `rope_scaling` replaces the scaling in `rope_parameters`, and keeps the rest. */
function getRopeParameters(config: Config, layerType: string): RopeParameters {
  const localTheta =
    layerType === "sliding_attention" && (config.rope_local_base_freq ?? (isGemma3(config) && 10_000));
  const [parameters, scaling] = [config.rope_parameters, config.rope_scaling].map((settings) => {
    const isNested = settings && Object.hasOwn(settings, layerType);
    // Flat settings are those of the global layers, where the windowed ones have a separate base.
    const selected = isNested ? settings[layerType] : localTheta ? {} : settings;
    const declared = Object.entries(parseConfig(ropeParametersSchema, selected ?? {})).filter(
      ([, value]) => value !== null,
    );
    return Object.fromEntries(declared) as RopeParameters;
  });
  const { rope_theta, partial_rotary_factor } = parameters;
  const rope =
    (scaling.rope_type ?? scaling.type)
      ? { rope_theta, partial_rotary_factor, ...scaling }
      : { ...parameters, ...scaling };
  return { ...rope, rope_theta: rope.rope_theta ?? (localTheta || undefined) };
}

function getRopeType(config: Config, rope: RopeParameters): string {
  const ropeType = rope.rope_type ?? rope.type ?? "default";
  return config.model_type === "phi3" && (ropeType === "su" || ropeType === "yarn") ? "longrope" : ropeType;
}

function isGemma3(config: Config): boolean {
  return config.model_type?.startsWith("gemma3") ?? false;
}

function getDefaultTheta(config: Config): number {
  return isGemma3(config) ? 1_000_000 : 10_000;
}

function getRotaryDim(config: Config, rotatedFraction: number): number {
  const headSize =
    config.head_dim ??
    Math.floor(requireField(config, "hidden_size") / requireField(config, "num_attention_heads"));
  const rotaryDim = Math.trunc(headSize * rotatedFraction);
  if (rotaryDim === 0 || rotaryDim % 2 !== 0 || rotaryDim > MAX_HEAD_SIZE) {
    throw createConfigError(
      `${rotaryDim} channels of each head would be rotated; an even number up to ${MAX_HEAD_SIZE} is needed.`,
    );
  }
  return rotaryDim;
}

function readYarnFrequencies(
  base: Float32Array,
  rope: RopeParameters,
  scaling: { theta: number; factor: number; originalLength: number },
): RotaryFrequencies {
  const { factor } = scaling;
  const attentionFactor =
    rope.mscale && rope.mscale_all_dim
      ? computeYarnAttentionFactor(factor, rope.mscale) /
        computeYarnAttentionFactor(factor, rope.mscale_all_dim)
      : computeYarnAttentionFactor(factor);
  const frequencies = computeYarnFrequencies(base, {
    ...scaling,
    betaFast: rope.beta_fast ?? 32,
    betaSlow: rope.beta_slow ?? 1,
    truncate: rope.truncate ?? true,
  });
  return { frequencies, attentionFactor: rope.attention_factor ?? attentionFactor };
}

function readLongRopeFrequencies(
  base: Float32Array,
  rope: RopeParameters,
  key: "short_factor" | "long_factor",
): Float32Array {
  const factors = requireField(rope, key);
  if (factors.length !== base.length) {
    throw createConfigError(
      `${key} has ${factors.length} numbers; ${base.length} are needed, one for each rotated pair.`,
    );
  }
  return computeScaledFrequencies(base, (i) => factors[i]);
}

function parseConfig<T>(schema: v.GenericSchema<unknown, T>, json: unknown): T {
  const result = v.safeParse(schema, json);
  if (result.success) return result.output;
  const [issue] = result.issues;
  const path = v.getDotPath(issue);
  throw createConfigError(
    path
      ? `${path} cannot be ${typeof issue.input === "number" ? issue.input : JSON.stringify(issue.input)}.`
      : "An object is needed.",
  );
}

function requireField<Fields, Key extends keyof Fields & string>(
  fields: Fields,
  key: Key,
): NonNullable<Fields[Key]> {
  const value = fields[key];
  if (value === undefined || value === null) throw createConfigError(`${key} is missing.`);
  return value;
}

function createConfigError(problem: string): RewriteError {
  return new RewriteError("invalid-config", { where: "The model's config", problem });
}
