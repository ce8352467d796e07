import type { Value } from "@longspan/ir";
import { DecoderBuilder, type QueryKeyValue } from "../checkpoint/decoder-builder.js";
import { defineModelFamily } from "../checkpoint/model-family.js";
import { qwen2 } from "./qwen2.js";

class Qwen3Builder extends DecoderBuilder {
  override buildQueryKeyValue(x: Value, prefix: string): QueryKeyValue {
    return this.buildHeadNorms(super.buildQueryKeyValue(x, prefix), prefix);
  }
}

export const qwen3 = defineModelFamily({
  modelType: "qwen3",
  defaults: { ...qwen2.defaults, head_dim: 128, attention_bias: false },
  isSlidingWindowLayer: qwen2.isSlidingWindowLayer,
  Builder: Qwen3Builder,
});
