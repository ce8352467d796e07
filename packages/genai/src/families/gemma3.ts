import type { Value } from "@longspan/ir";
import type { LayerType } from "../checkpoint/architecture.js";
import { DecoderBuilder, type QueryKeyValue, type ResidualStream } from "../checkpoint/decoder-builder.js";
import { defineModelFamily } from "../checkpoint/model-family.js";

class Gemma3Builder extends DecoderBuilder {
  override buildEmbedding(table: Value): Value {
    const rows = super.buildEmbedding(table);
    return this.op.Mul(rows, this.graphBuilder.constant(Math.sqrt(this.architecture.hiddenSize), "float32"));
  }

  /** Attention and the MLP are each followed by a norm too. */
  override buildLayer(stream: ResidualStream, layer: number): ResidualStream {
    const prefix = `model.layers.${layer}`;
    const [x, residual] = this.buildResidualNorm(stream, `${prefix}.input_layernorm`);
    const update = this.buildNorm(this.buildAttention(x, layer), `${prefix}.post_attention_layernorm`);
    const [y, sum] = this.buildResidualNorm({ residual, update }, `${prefix}.pre_feedforward_layernorm`);
    const transformed = this.buildMlp(y, `${prefix}.mlp`);
    return { residual: sum, update: this.buildNorm(transformed, `${prefix}.post_feedforward_layernorm`) };
  }

  override buildQueryKeyValue(x: Value, prefix: string): QueryKeyValue {
    return this.buildHeadNorms(super.buildQueryKeyValue(x, prefix), prefix);
  }

  /** Sliding-window layers always have their own rotary base. */
  override getRotaryLayerType(type: LayerType): LayerType {
    return type;
  }

  /** Norms scale by 1 + weight. */
  override addNormWeight(name: string, width: number): Value {
    return super.addNormWeight(name, width, 1);
  }
}

export const gemma3 = defineModelFamily({
  modelType: "gemma3_text",
  defaults: {
    vocab_size: 262208,
    hidden_size: 2304,
    intermediate_size: 9216,
    num_hidden_layers: 26,
    num_attention_heads: 8,
    num_key_value_heads: 4,
    head_dim: 256,
    query_pre_attn_scalar: 256,
    hidden_activation: "gelu_pytorch_tanh",
    tie_word_embeddings: true,
    attention_bias: false,
    max_position_embeddings: 131072,
    layer_types: undefined,
    sliding_window: 4096,
    sliding_window_pattern: 6,
  },
  isSlidingWindowLayer: (layer, config) => (layer + 1) % (config.sliding_window_pattern as number) !== 0,
  Builder: Gemma3Builder,
});
