import { DecoderBuilder, defineModelFamily, type QueryKeyValue } from "@longspan/genai";
import type { Value } from "@longspan/ir";
import { nonParametricLayerNorm } from "./layer-norm.js";

/** OLMo is Llama with layer norms that have no parameters, and with Q, K and V clipped to ±`clip_qkv`. */
class OlmoBuilder extends DecoderBuilder {
  override buildNorm(x: Value, name: string): Value {
    const [y] = this.graphBuilder.callOperator(nonParametricLayerNorm, { x }, { name });
    return y;
  }

  override buildQueryKeyValue(x: Value, prefix: string): QueryKeyValue {
    const { query, key, value } = super.buildQueryKeyValue(x, prefix);
    const limit = this.readConfigNumber("clip_qkv");
    const clip = (y: Value): Value => (limit === undefined ? y : this.op.Clip(y, -limit, limit));
    return { query: clip(query), key: key && clip(key), value: value && clip(value) };
  }
}

export const olmo = defineModelFamily({
  modelType: "olmo",
  defaults: {
    vocab_size: 50304,
    intermediate_size: 11008,
    max_position_embeddings: 2048,
    attention_bias: false,
  },
  Builder: OlmoBuilder,
});
