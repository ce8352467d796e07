import { defineModelFamily } from "../checkpoint/model-family.js";

export const mistral = defineModelFamily({
  modelType: "mistral",
  defaults: {
    intermediate_size: 14336,
    num_key_value_heads: 8,
    max_position_embeddings: 131072,
    layer_types: undefined,
    sliding_window: 4096,
  },
  isSlidingWindowLayer: () => true,
});
