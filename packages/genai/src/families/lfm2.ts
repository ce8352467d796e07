import type { Value } from "@longspan/ir";
import * as v from "valibot";
import { layerCountSchema } from "../checkpoint/architecture.js";
import type { QueryKeyValue } from "../checkpoint/decoder-builder.js";
import { HybridBuilder, kernelSizeSchema } from "../checkpoint/hybrid-builder.js";
import { defineModelFamily } from "../checkpoint/model-family.js";
import { createCountSchema, integerSchema, type JsonFile, optional, validate } from "../files/json.js";

/** The keys that LFM2 and LFM3 share, with the same defaults. */
export const lfmSchemaEntries = {
  norm_eps: v.nullish(v.pipe(v.number(), v.minValue(0)), 1e-5),
  conv_bias: v.nullish(v.boolean(), false),
};

const configSchema = v.object({
  ...lfmSchemaEntries,
  num_hidden_layers: v.nullish(layerCountSchema, 32),
  conv_L_cache: v.nullish(kernelSizeSchema, 3),
  full_attn_idxs: optional(v.array(integerSchema)),
  tie_embedding: optional(v.boolean()),
  intermediate_size: v.nullish(createCountSchema(), 12288),
  block_ff_dim: optional(createCountSchema()),
  block_auto_adjust_ff_dim: v.nullish(v.boolean(), true),
  block_ffn_dim_multiplier: v.optional(v.nullable(v.pipe(v.number(), v.gtValue(0))), 1),
  block_multiple_of: v.nullish(createCountSchema(), 256),
});
type Config = v.InferOutput<typeof configSchema>;

/** Gated short convolutions, and attention layers with Q and K norms. */
export class LfmBuilder extends HybridBuilder {
  /** Pairs of a substring of a tensor's name in Llama and its replacement in this family. */
  protected readonly renamings: [string, string][] = [
    ["model.norm", "model.embedding_norm"],
    ["input_layernorm", "operator_norm"],
    ["post_attention_layernorm", "ffn_norm"],
    ["mlp.gate_proj", "feed_forward.w1"],
    ["mlp.up_proj", "feed_forward.w3"],
    ["mlp.down_proj", "feed_forward.w2"],
  ];

  override buildAttention(x: Value, layer: number): Value {
    const isConvolution = this.architecture.layers[layer].type === "conv";
    return isConvolution ? this.#buildShortConvolution(x, layer) : this.buildSelfAttention(x, layer);
  }

  /** The attention of a layer that is not a convolution. */
  buildSelfAttention(x: Value, layer: number): Value {
    return super.buildAttention(x, layer);
  }

  override buildQueryKeyValue(x: Value, prefix: string): QueryKeyValue {
    return this.buildHeadNorms(super.buildQueryKeyValue(x, prefix), prefix);
  }

  // Names are translated here, not by `mapTensorName`, so that errors name the tensors as the file does.
  override addMatrix(name: string, rowCount: number, columnCount: number): Value {
    return super.addMatrix(this.#getStoredName(name), rowCount, columnCount);
  }

  override addVector(name: string, length: number, offset?: number): Value {
    return super.addVector(this.#getStoredName(name), length, offset);
  }

  #getStoredName(llamaName: string): string {
    return this.renamings.reduce((name, [from, to]) => name.replace(from, to), llamaName);
  }

  /** out_proj(c · conv(b · u)), where [b | c | u] = in_proj(x). */
  #buildShortConvolution(x: Value, layer: number): Value {
    const { op } = this;
    const { hiddenSize: width, config } = this.architecture;
    const { conv_L_cache: kernelSize, conv_bias: bias } = config as Config;
    const prefix = `model.layers.${layer}.conv`;
    const projected = this.buildLinear(x, `${prefix}.in_proj`, [3 * width, width], { bias });
    const [b, c, u] = op.Split(projected, [width, width, width], { axis: -1 });
    const mixed = this.buildCausalConvolution(op.Mul(b, u), `${prefix}.conv`, layer, {
      channelCount: width,
      kernelSize,
      bias,
    });
    return this.buildLinear(op.Mul(c, mixed), `${prefix}.out_proj`, [width, width], { bias });
  }
}

class Lfm2Builder extends LfmBuilder {
  constructor(...parameters: ConstructorParameters<typeof LfmBuilder>) {
    super(...parameters);
    this.renamings.push([".o_proj", ".out_proj"], [".q_norm", ".q_layernorm"], [".k_norm", ".k_layernorm"]);
  }
}

/** By default the MLP has two thirds of the configured width, scaled and rounded up. */
function computeMlpWidth(config: Config): number {
  const { block_ffn_dim_multiplier: multiplier, block_multiple_of: multiple } = config;
  const configured = config.block_ff_dim ?? config.intermediate_size;
  if (!config.block_auto_adjust_ff_dim) return configured;
  const reduced = Math.floor((2 * configured) / 3);
  return multiplier === null ? reduced : multiple * Math.ceil(Math.floor(multiplier * reduced) / multiple);
}

function normalizeConfig(source: JsonFile): JsonFile["json"] {
  const { json } = source;
  const config = validate(configSchema, source);
  const defaultLayerTypes = Array.from({ length: config.num_hidden_layers }, (_, layer) =>
    (config.full_attn_idxs?.includes(layer) ?? true) ? "full_attention" : "conv",
  );
  return {
    ...json,
    ...config,
    hidden_act: "silu", // transformers does not read the key.
    rms_norm_eps: config.norm_eps,
    intermediate_size: computeMlpWidth(config),
    tie_word_embeddings: config.tie_embedding ?? json.tie_word_embeddings ?? null,
    layer_types: json.layer_types ?? defaultLayerTypes,
  };
}

export const lfm2 = defineModelFamily({
  modelType: "lfm2",
  defaults: {
    vocab_size: 65536,
    hidden_size: 2560,
    num_key_value_heads: 8,
    max_position_embeddings: 128000,
    rope_theta: 1_000_000,
    tie_word_embeddings: true,
    layer_types: undefined,
  },
  layerTypes: ["full_attention", "conv"],
  normalizeConfig,
  Builder: Lfm2Builder,
});
