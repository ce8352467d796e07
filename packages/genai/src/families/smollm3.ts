import type { Value } from "@longspan/ir";
import * as v from "valibot";
import { layerCountSchema } from "../checkpoint/architecture.js";
import { DecoderBuilder } from "../checkpoint/decoder-builder.js";
import { defineModelFamily } from "../checkpoint/model-family.js";
import { createCountSchema, type JsonFile, optional, validate } from "../files/json.js";
import { LoadError } from "../load-error.js";
import { llama } from "./llama.js";

const configSchema = v.object({
  num_hidden_layers: v.nullish(layerCountSchema, 36),
  no_rope_layers: optional(v.array(v.picklist([0, 1]))),
  no_rope_layer_interval: v.nullish(createCountSchema(), 4),
});

/** Despite its name, `no_rope_layers` has 1 for a layer that has rotary embeddings. */
function hasRotary(layer: number, config: Readonly<JsonFile["json"]>): boolean {
  return (config.no_rope_layers as number[])[layer] === 1;
}

/** Llama in which some layers have no position embeddings (NoPE). */
class SmolLm3Builder extends DecoderBuilder {
  override buildAttention(x: Value, layer: number): Value {
    return super.buildAttention(x, layer, { do_rotary: Number(hasRotary(layer, this.architecture.config)) });
  }
}

function normalizeConfig(source: JsonFile): JsonFile["json"] {
  const config = validate(configSchema, source);
  const { num_hidden_layers: layerCount, no_rope_layer_interval: interval } = config;
  const rotaryFlags =
    config.no_rope_layers ??
    Array.from({ length: layerCount }, (_, layer) => Number((layer + 1) % interval !== 0));
  if (rotaryFlags.length < layerCount) {
    const problem = `"no_rope_layers" has ${rotaryFlags.length} entries for ${layerCount} layers.`;
    throw new LoadError("invalid-config", { where: source.file, problem });
  }
  return { ...source.json, num_hidden_layers: layerCount, no_rope_layers: rotaryFlags };
}

export const smollm3 = defineModelFamily({
  modelType: "smollm3",
  defaults: {
    ...llama.defaults,
    vocab_size: 128256,
    hidden_size: 2048,
    num_attention_heads: 16,
    num_key_value_heads: 4,
    max_position_embeddings: 32768,
    rope_theta: 2_000_000,
    tie_word_embeddings: true,
    sliding_window: undefined,
    use_sliding_window: false,
  },
  normalizeConfig,
  isSlidingWindowLayer: (layer, config) => config.use_sliding_window === true && !hasRotary(layer, config),
  Builder: SmolLm3Builder,
});
