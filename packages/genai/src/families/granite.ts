import type { Value } from "@longspan/ir";
import * as v from "valibot";
import { type Architecture, positiveSchema } from "../checkpoint/architecture.js";
import { DecoderBuilder } from "../checkpoint/decoder-builder.js";
import { defineModelFamily } from "../checkpoint/model-family.js";
import type { CheckpointWeights } from "../checkpoint/weights.js";
import { validate } from "../files/json.js";
import { llama } from "./llama.js";

const multiplierSchema = v.optional(positiveSchema, 1);
const multipliersSchema = v.object({
  embedding_multiplier: multiplierSchema,
  residual_multiplier: multiplierSchema,
  attention_multiplier: multiplierSchema,
  logits_scaling: multiplierSchema,
});

/**
 * Llama with four scalars. Granite computes h += m · branch(norm(h)), with m the `residual_multiplier`. The graph holds
 * h / m instead, so that the additions stay fused into the matmuls: rms(h, ε) = rms(h / m, ε / m²).
 */
export class GraniteBuilder extends DecoderBuilder {
  readonly #embeddingScale: number;
  readonly #logitsDivisor: number;

  constructor(architecture: Architecture, weights: CheckpointWeights) {
    const config = validate(multipliersSchema, { file: architecture.file, json: architecture.config });
    const epsilon = architecture.epsilon / config.residual_multiplier ** 2;
    super({ ...architecture, epsilon, attentionScale: config.attention_multiplier }, weights);
    this.#embeddingScale = config.embedding_multiplier / config.residual_multiplier;
    this.#logitsDivisor = config.logits_scaling;
  }

  override buildEmbedding(table: Value): Value {
    return this.op.Mul(super.buildEmbedding(table), this.#embeddingScale);
  }

  override buildLogits(hidden: Value, head: Value): Value {
    return this.op.Div(super.buildLogits(hidden, head), this.#logitsDivisor);
  }
}

export const granite = defineModelFamily({
  modelType: "granite",
  defaults: llama.defaults,
  Builder: GraniteBuilder,
});
