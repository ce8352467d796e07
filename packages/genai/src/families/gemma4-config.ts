import * as v from "valibot";
import {
  createUnsupportedError,
  type LayerType,
  layerCountSchema,
  positiveSchema,
} from "../checkpoint/architecture.js";
import { createCountSchema, integerSchema, type JsonFile, optional, validate } from "../files/json.js";
import { LoadError } from "../load-error.js";

const nonNegativeSchema = v.pipe(integerSchema, v.minValue(0));
const ropeSchema = v.looseObject({
  rope_theta: positiveSchema,
  rope_type: optional(v.string()),
  partial_rotary_factor: optional(v.number()),
});

const configSchema = v.object({
  vocab_size: v.nullish(createCountSchema(), 262144),
  vocab_size_per_layer_input: v.nullish(createCountSchema(), 262144),
  hidden_size_per_layer_input: v.nullish(nonNegativeSchema, 256),
  num_hidden_layers: v.nullish(layerCountSchema, 30),
  num_kv_shared_layers: v.nullish(nonNegativeSchema, 0),
  layer_types: optional(v.array(v.string())),
  head_dim: v.nullish(createCountSchema(), 256),
  global_head_dim: v.nullish(createCountSchema(), 512),
  per_layer_config: optional(
    v.record(v.string(), v.looseObject({ head_dim: optional(createCountSchema()) })),
  ),
  use_double_wide_mlp: v.nullish(v.boolean(), false),
  final_logit_softcapping: optional(positiveSchema),
  attention_k_eq_v: optional(v.boolean()),
  enable_moe_block: optional(v.boolean()),
  rope_parameters: v.nullish(
    v.object({ sliding_attention: optional(ropeSchema), full_attention: ropeSchema }),
    {
      sliding_attention: { rope_theta: 10_000 },
      full_attention: { rope_type: "proportional", partial_rotary_factor: 0.25, rope_theta: 1_000_000 },
    },
  ),
});
type Config = v.InferOutput<typeof configSchema>;

/** The keys of the normalized config that only Gemma 4's builder reads. */
export type Gemma4Config = Pick<
  Config,
  | "hidden_size_per_layer_input"
  | "vocab_size_per_layer_input"
  | "num_kv_shared_layers"
  | "use_double_wide_mlp"
  | "final_logit_softcapping"
> & { head_sizes: Record<LayerType, number> };

/** Validates Gemma 4's own keys and fills in their defaults. The result is also a {@link Gemma4Config}. */
export function normalizeGemma4Config(source: JsonFile): JsonFile["json"] {
  const { file, json } = source;
  const config = validate(configSchema, source);
  for (const key of ["attention_k_eq_v", "enable_moe_block"] as const) {
    if (config[key]) throw createUnsupportedError(file, `"${key}" is true, which is not supported.`);
  }
  for (const [type, rope] of Object.entries(config.rope_parameters)) {
    if (rope?.rope_type === "proportional" || (rope?.partial_rotary_factor ?? 1) === 1) continue;
    throw createUnsupportedError(
      file,
      `"partial_rotary_factor" of ${type} needs the rope_type "proportional".`,
    );
  }
  const { vocab_size: vocabSize, vocab_size_per_layer_input: tableRowCount } = config;
  if (config.hidden_size_per_layer_input > 0 && tableRowCount < vocabSize) {
    const problem = `"vocab_size_per_layer_input" (${tableRowCount}) is less than "vocab_size" (${vocabSize}).`;
    throw createUnsupportedError(file, problem);
  }
  const layerTypes = getLayerTypes(config, file);
  return {
    ...json,
    ...config,
    layer_types: layerTypes,
    head_sizes: getHeadSizes(config, layerTypes, file),
    per_layer_config: null,
    // With "vision", only the tokens of an image attend to later ones.
    use_bidirectional_attention:
      json.use_bidirectional_attention === "vision" ? null : json.use_bidirectional_attention,
  };
}

/** As in transformers, the last entry is `full_attention` whatever the config says. */
function getLayerTypes(config: Config, file: string): LayerType[] {
  const { num_hidden_layers: layerCount, num_kv_shared_layers: sharedCount } = config;
  const declared =
    config.layer_types ??
    Array.from({ length: layerCount }, (_, layer) =>
      (layer + 1) % 6 ? "sliding_attention" : "full_attention",
    );
  const types = [...declared.slice(0, -1), "full_attention"];
  const unsharedTypes = types.slice(0, Math.max(layerCount - sharedCount, 0));
  const missingType = types.slice(0, layerCount).find((type) => !unsharedTypes.includes(type));
  if (missingType) {
    const problem = `"num_kv_shared_layers" is ${sharedCount}, which leaves no ${missingType} layer with a KV cache.`;
    throw new LoadError("invalid-config", { where: file, problem });
  }
  return types;
}

/** `per_layer_config`, by layer index, takes the place of `global_head_dim`. */
function getHeadSizes(
  config: Config,
  layerTypes: readonly LayerType[],
  file: string,
): Record<LayerType, number> {
  if (!config.per_layer_config)
    return { sliding_attention: config.head_dim, full_attention: config.global_head_dim };
  const headSizes = layerTypes.map(() => config.head_dim);
  for (const [layer, { head_dim = config.head_dim, ...others }] of Object.entries(config.per_layer_config)) {
    const [otherKey] = Object.keys(others);
    if (otherKey || !(Number(layer) in headSizes)) {
      const key = otherKey ? `${layer}.${otherKey}` : layer;
      throw createUnsupportedError(
        file,
        `"per_layer_config.${key}" is not supported; only a layer's "head_dim" is.`,
      );
    }
    headSizes[Number(layer)] = head_dim;
  }
  const byType = Object.fromEntries(layerTypes.map((type, layer) => [type, headSizes[layer]]));
  if (layerTypes.some((type, layer) => byType[type] !== headSizes[layer])) {
    throw createUnsupportedError(
      file,
      '"per_layer_config" gives layers of one type different values of "head_dim".',
    );
  }
  return byType;
}
