import { defineModelFamily } from "../checkpoint/model-family.js";

export const llama = defineModelFamily({
  modelType: "llama",
  defaults: {
    intermediate_size: 11008,
    max_position_embeddings: 2048,
    attention_bias: false,
    mlp_bias: false,
    layer_types: undefined,
  },
});
