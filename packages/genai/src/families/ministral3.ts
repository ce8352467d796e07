import { hostTensor, type Value } from "@longspan/ir";
import { readRotaryConfig } from "@longspan/rewriter";
import * as v from "valibot";
import { DecoderBuilder, type QueryKeyValue } from "../checkpoint/decoder-builder.js";
import { defineModelFamily } from "../checkpoint/model-family.js";
import { createCountSchema, optional, validate } from "../files/json.js";

const betaSchema = v.object({ llama_4_scaling_beta: optional(v.pipe(v.number(), v.finite())) });
const originalLengthSchema = v.object({ original_max_position_embeddings: createCountSchema() });

/** Mistral whose queries are scaled by their position, as in Llama 4. */
class Ministral3Builder extends DecoderBuilder {
  readonly #queryScales = this.#buildQueryScales();

  override buildQueryKeyValue(x: Value, prefix: string): QueryKeyValue {
    const projections = super.buildQueryKeyValue(x, prefix);
    if (!this.#queryScales) return projections;
    return { ...projections, query: this.op.Mul(projections.query, this.#queryScales) };
  }

  /** [batch, tokens, 1]: 1 + β · ln(1 + ⌊position / original length⌋). Undefined if β is 0 or absent. */
  #buildQueryScales(): Value | undefined {
    const { graphBuilder: g, op } = this;
    const { config, file } = this.architecture;
    const rope = { file, json: { ...(config.rope_scaling ?? config.rope_parameters ?? {}), ...config } };
    const { llama_4_scaling_beta: beta } = validate(betaSchema, rope);
    if (!beta) return undefined;
    const { original_max_position_embeddings: originalLength } = validate(originalLengthSchema, rope);
    const rowCount = Math.ceil(readRotaryConfig(config).maxPositions / originalLength);
    const scales = new Float32Array(rowCount).map((_, row) => 1 + beta * Math.log1p(row));
    const table = g.initializer("query_scales", hostTensor("float32", [rowCount, 1], scales));
    const positions = g.input("position_ids", "int64", ["batch_size", "sequence_length"]);
    return op.Gather(table, op.Div(positions, originalLength), { axis: 0 });
  }
}

export const ministral3 = defineModelFamily({
  modelType: "ministral3",
  defaults: {
    vocab_size: 131072,
    intermediate_size: 14336,
    num_hidden_layers: 34,
    num_key_value_heads: 8,
    head_dim: 128,
    max_position_embeddings: 262144,
    rms_norm_eps: 1e-5,
    sliding_window: undefined,
    rope_parameters: {
      rope_type: "yarn",
      rope_theta: 1_000_000,
      factor: 16,
      original_max_position_embeddings: 16384,
      mscale: 1,
      mscale_all_dim: 1,
      llama_4_scaling_beta: 0.1,
    },
  },
  isSlidingWindowLayer: () => true,
  Builder: Ministral3Builder,
});
