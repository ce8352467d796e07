import type { Value } from "@longspan/ir";
import * as v from "valibot";
import { createUnsupportedError } from "../checkpoint/architecture.js";
import { defineModelFamily } from "../checkpoint/model-family.js";
import { createCountSchema, integerSchema, type JsonFile, optional, validate } from "../files/json.js";
import { GraniteBuilder } from "./granite.js";

const configSchema = v.object({
  shared_intermediate_size: v.nullish(createCountSchema(), 1024),
  num_local_experts: v.nullish(integerSchema, 8),
  layer_types: v.nullish(v.array(v.string()), ["mamba"]),
  position_embedding_type: optional(v.string()),
});

/** Granite with gate and up in one weight, and optional rotary embeddings. */
class GraniteMoeHybridBuilder extends GraniteBuilder {
  override buildAttention(x: Value, layer: number): Value {
    const hasRotary = this.architecture.config.position_embedding_type === "rope";
    return super.buildAttention(x, layer, { do_rotary: Number(hasRotary) });
  }

  override buildMlp(x: Value, prefix: string): Value {
    const { hiddenSize, intermediateSize } = this.architecture;
    const sharedPrefix = prefix.replace(/mlp$/, "shared_mlp");
    const [gate, up] = this.buildPackedGateAndUp(x, sharedPrefix, "input_linear");
    const output = this.op.Mul(this.buildActivation(gate), up);
    return this.buildLinear(output, `${sharedPrefix}.output_linear`, [hiddenSize, intermediateSize]);
  }
}

/** Only the models that have neither Mamba layers nor experts are supported. */
function normalizeConfig(source: JsonFile): JsonFile["json"] {
  const config = validate(configSchema, source);
  if (config.layer_types.some((type) => type === "mamba" || type === "linear_attention")) {
    const problem = '"layer_types" has Mamba layers, which are not supported.';
    throw createUnsupportedError(source.file, problem);
  }
  if (config.num_local_experts > 0) {
    const problem = `"num_local_experts" is ${config.num_local_experts}; experts are not supported.`;
    throw createUnsupportedError(source.file, problem);
  }
  return { ...source.json, intermediate_size: config.shared_intermediate_size };
}

export const graniteMoeHybrid = defineModelFamily({
  modelType: "granitemoehybrid",
  defaults: { max_position_embeddings: 2048, attention_bias: false, layer_types: undefined },
  layerTypes: ["attention", "full_attention"],
  normalizeConfig,
  Builder: GraniteMoeHybridBuilder,
});
