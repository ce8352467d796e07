import { defineModelFamily } from "../checkpoint/model-family.js";

export const qwen2 = defineModelFamily({
  modelType: "qwen2",
  defaults: {
    vocab_size: 151936,
    intermediate_size: 22016,
    num_key_value_heads: 32,
    max_position_embeddings: 32768,
    layer_types: undefined,
    sliding_window: 4096,
    use_sliding_window: false,
    max_window_layers: 28,
  },
  isSlidingWindowLayer: (layer, config) =>
    config.use_sliding_window === true && layer >= (config.max_window_layers as number),
  alwaysHasQkvBias: true,
});
