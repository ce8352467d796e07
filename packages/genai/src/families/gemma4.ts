import { getSignature, hostTensor, type Model, type Node, type Value } from "@longspan/ir";
import { HOST_GATHER_KEY } from "@longspan/runtime";
import type { LayerType } from "../checkpoint/architecture.js";
import { DecoderBuilder, type ResidualStream } from "../checkpoint/decoder-builder.js";
import { defineModelFamily } from "../checkpoint/model-family.js";
import { mapTextTensorName } from "../checkpoint/multimodal.js";
import { type Gemma4Config, normalizeGemma4Config } from "./gemma4-config.js";

const MAX_INT32 = 2 ** 31 - 1;

/**
 * Gemma 3's layer with an embedding of the token for each layer, and a head size for each layer type. The last
 * `num_kv_shared_layers` layers compute no keys or values, and read the cache of the last earlier layer of their type.
 */
class Gemma4Builder extends DecoderBuilder {
  readonly #config = this.architecture.config as Gemma4Config;
  readonly #firstSharedLayer = this.architecture.layers.length - this.#config.num_kv_shared_layers;
  /** The latest attention node of each type that has a KV cache. */
  readonly #cacheWriters = new Map<LayerType, Node>();
  /** [batch, tokens, layers · `hidden_size_per_layer_input`]. */
  #perLayerInputs: Value | undefined;

  override async build(): Promise<Model> {
    const model = await super.build();
    if (this.#config.num_kv_shared_layers > 0)
      model.graph.outputs[0].shape = ["batch_size", "logits_length", this.architecture.vocabSize];
    return model;
  }

  override buildEmbedding(table: Value): Value {
    const embedding = this.op.Mul(super.buildEmbedding(table), Math.sqrt(this.architecture.hiddenSize));
    if (this.#config.hidden_size_per_layer_input > 0)
      this.#perLayerInputs = this.#buildPerLayerInputs(embedding);
    return embedding;
  }

  /** The previous layer ends with a multiplication, so the stream has no pending update. */
  override buildLayer(stream: ResidualStream, layer: number): ResidualStream {
    const { op } = this;
    const prefix = `model.layers.${layer}`;
    const input = layer === this.#firstSharedLayer ? this.#sliceLogitRows(stream.residual) : stream.residual;
    const attended = this.buildAttention(this.buildNorm(input, `${prefix}.input_layernorm`), layer);
    const [x, residual] = this.buildResidualNorm(
      { residual: input, update: this.buildNorm(attended, `${prefix}.post_attention_layernorm`) },
      `${prefix}.pre_feedforward_layernorm`,
    );
    let hidden = op.Add(
      residual,
      this.buildNorm(this.#buildLayerMlp(x, layer), `${prefix}.post_feedforward_layernorm`),
    );
    if (this.#perLayerInputs)
      hidden = op.Add(hidden, this.#buildPerLayerUpdate(hidden, this.#perLayerInputs, layer));
    return { residual: op.Mul(hidden, this.addVector(`${prefix}.layer_scalar`, 1)) };
  }

  override buildAttention(x: Value, layer: number): Value {
    const { numHeads, kvHeads, hiddenSize, layers, bias, epsilon } = this.architecture;
    const prefix = `model.layers.${layer}.self_attn`;
    const { type } = layers[layer];
    const headSize = this.#config.head_sizes[type];
    const project = (name: string, headCount: number, normWeight: Value): Value => {
      const width = headCount * headSize;
      const projected = this.buildLinear(x, `${prefix}.${name}_proj`, [width, hiddenSize], {
        bias: bias.qkv,
      });
      const heads = this.op.Reshape(projected, [0, -1, headSize]);
      const attributes = { name: `${prefix}.${name}_norm`, axis: -1, epsilon, stash_type: 1 };
      return this.op.Reshape(this.op.SimplifiedLayerNormalization(heads, normWeight, attributes), [
        0,
        -1,
        width,
      ]);
    };

    const query = project("q", numHeads, this.addNormWeight(`${prefix}.q_norm`, headSize));
    let output: Value;
    if (layer < this.#firstSharedLayer) {
      const ones = hostTensor("float32", [headSize], new Float32Array(headSize).fill(1));
      const key = project("k", kvHeads, this.addNormWeight(`${prefix}.k_norm`, headSize));
      const value = project("v", kvHeads, this.graphBuilder.initializer(`${prefix}.v_norm.weight`, ones));
      output = this.buildCachedAttention({ query, key, value }, layer, { scale: 1 }, headSize);
      this.#cacheWriters.set(type, output.producer as Node);
    } else {
      for (const name of ["k_proj.weight", "k_proj.bias", "v_proj.weight", "v_proj.bias", "k_norm.weight"])
        this.weights.discard(`${prefix}.${name}`);
      output = this.#buildSharedAttention(query, this.#cacheWriters.get(type) as Node, headSize, prefix);
    }
    return this.buildLinear(output, `${prefix}.o_proj`, [hiddenSize, numHeads * headSize], {
      bias: bias.output,
    });
  }

  /** c · tanh(logits / c), with c the `final_logit_softcapping`. */
  override buildLogits(hidden: Value, head: Value): Value {
    const { op } = this;
    const logits = super.buildLogits(hidden, head);
    const softcap = this.#config.final_logit_softcapping;
    return softcap ? op.Mul(op.Tanh(op.Div(logits, softcap)), softcap) : logits;
  }

  /** (√P · table[id] + norm(projection(embedding) / √D)) / √2, with the norm over each layer's P channels. */
  #buildPerLayerInputs(embedding: Value): Value {
    const { op } = this;
    const { hiddenSize, layers } = this.architecture;
    const { hidden_size_per_layer_input: inputSize, vocab_size_per_layer_input: rowCount } = this.#config;
    const width = layers.length * inputSize;
    const table = this.addMatrix("model.embed_tokens_per_layer.weight", rowCount, width);
    const rows = op.Gather(table, this.inputIds, { axis: 0 });
    rows.producer?.metadata.set(HOST_GATHER_KEY, "1");

    const projected = this.buildLinear(embedding, "model.per_layer_model_projection", [width, hiddenSize]);
    const perLayer = op.Reshape(op.Mul(projected, hiddenSize ** -0.5), [0, -1, inputSize]);
    const normalized = this.buildNorm(perLayer, "model.per_layer_projection_norm", inputSize);
    const scaledRows = op.Mul(op.Cast(rows, { to: "float32" }), Math.sqrt(inputSize));
    return op.Mul(op.Add(op.Reshape(normalized, [0, -1, width]), scaledRows), Math.SQRT1_2);
  }

  /** norm(projection(activation(gate(hidden)) · the layer's input)). */
  #buildPerLayerUpdate(hidden: Value, inputs: Value, layer: number): Value {
    const { op } = this;
    const { hiddenSize } = this.architecture;
    const inputSize = this.#config.hidden_size_per_layer_input;
    const prefix = `model.layers.${layer}`;
    const gate = this.buildLinear(hidden, `${prefix}.per_layer_input_gate`, [inputSize, hiddenSize]);
    const input = op.Slice(inputs, [layer * inputSize], [(layer + 1) * inputSize], [2]);
    const gated = op.Mul(this.buildActivation(gate), input);
    const projected = this.buildLinear(gated, `${prefix}.per_layer_projection`, [hiddenSize, inputSize]);
    return this.buildNorm(projected, `${prefix}.post_per_layer_input_norm`);
  }

  #buildLayerMlp(x: Value, layer: number): Value {
    const { hiddenSize, intermediateSize } = this.architecture;
    const prefix = `model.layers.${layer}.mlp`;
    const isDoubleWide = this.#config.use_double_wide_mlp && layer >= this.#firstSharedLayer;
    const width = isDoubleWide ? 2 * intermediateSize : intermediateSize;
    const [gate, up] = ["gate", "up"].map((name) =>
      this.buildLinear(x, `${prefix}.${name}_proj`, [width, hiddenSize]),
    );
    return this.buildLinear(this.op.Mul(this.buildActivation(gate), up), `${prefix}.down_proj`, [
      hiddenSize,
      width,
    ]);
  }

  /**
   * No later position reads what the shared layers compute, so they take only the last `num_logits_to_keep` positions
   * of `hidden` and of the per-layer inputs. 0 keeps all.
   */
  #sliceLogitRows(hidden: Value): Value {
    const { op } = this;
    const start = op.Unsqueeze(op.Neg(this.graphBuilder.input("num_logits_to_keep", "int64", [])), [0]);
    const sliceRows = (x: Value): Value => op.Slice(x, start, [MAX_INT32], [1]);
    this.#perLayerInputs &&= sliceRows(this.#perLayerInputs);
    return sliceRows(hidden);
  }

  /** Attention with no new keys, whose past is the present of `writer`. The queries are at the cache's last positions. */
  #buildSharedAttention(query: Value, writer: Node, headSize: number, name: string): Value {
    const { numHeads, kvHeads } = this.architecture;
    const empty = this.op.Slice(query, [0, 0], [0, kvHeads * headSize], [1, 2]);
    const [, past_key, past_value] = writer.outputs;
    const [seqlens_k, total_sequence_length, cos_cache, sin_cache] = [
      "seqlens_k",
      "total_sequence_length",
      "cos_cache",
      "sin_cache",
    ].map((input) => writer.input(input));
    const [output] = this.graphBuilder.callOperator(
      getSignature("GroupQueryAttention"),
      {
        query,
        key: empty,
        value: empty,
        past_key,
        past_value,
        seqlens_k,
        total_sequence_length,
        cos_cache,
        sin_cache,
      },
      {
        name,
        attributes: {
          num_heads: numHeads,
          kv_num_heads: kvHeads,
          scale: 1,
          local_window_size: writer.int("local_window_size"),
          do_rotary: 1,
        },
      },
    );
    return output;
  }
}

export const gemma4 = defineModelFamily({
  modelType: "gemma4_text",
  defaults: {
    hidden_size: 2304,
    intermediate_size: 9216,
    num_attention_heads: 8,
    num_key_value_heads: 4,
    hidden_activation: "gelu_pytorch_tanh",
    tie_word_embeddings: true,
    attention_bias: false,
    max_position_embeddings: 131072,
    layer_types: undefined,
    sliding_window: 512,
    final_logit_softcapping: undefined,
  },
  normalizeConfig: normalizeGemma4Config,
  mapTensorName: mapTextTensorName,
  Builder: Gemma4Builder,
});
