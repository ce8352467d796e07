import type { Value } from "@longspan/ir";
import { DecoderBuilder, type QueryKeyValue } from "../checkpoint/decoder-builder.js";
import { defineModelFamily } from "../checkpoint/model-family.js";

/** Q, K and V are one weight, and so are gate and up. */
class Phi3Builder extends DecoderBuilder {
  override buildQueryKeyValue(x: Value, prefix: string): QueryKeyValue {
    const { numHeads, kvHeads, headSize, hiddenSize } = this.architecture;
    return {
      query: this.buildLinear(x, `${prefix}.qkv_proj`, [(numHeads + 2 * kvHeads) * headSize, hiddenSize]),
    };
  }

  override buildGateAndUp(x: Value, prefix: string): Value[] {
    return this.buildPackedGateAndUp(x, prefix, "gate_up_proj");
  }
}

export const phi3 = defineModelFamily({
  modelType: "phi3",
  defaults: {
    vocab_size: 32064,
    hidden_size: 3072,
    intermediate_size: 8192,
    rms_norm_eps: 1e-5,
    max_position_embeddings: 4096,
    sliding_window: undefined,
  },
  isSlidingWindowLayer: () => true,
  supportsPartialRotary: true,
  Builder: Phi3Builder,
});
