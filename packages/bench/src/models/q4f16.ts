// Full-size q4f16 decoders with random weights, in the form that onnxruntime-genai's model builder writes for WebGPU.
// Codes and scales are generated in their packed form, so a 2 GB model is written in seconds.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import {
  createComputedSource,
  GraphBuilder,
  getByteLength,
  hostTensor,
  type Model,
  splitModel,
  Tensor,
  toFloat32,
  type Value,
  viewAsBytes,
} from "@longspan/ir";
import { writeFileAtomic } from "@longspan/ir/node";
import { buildRotaryCaches, type CosSin, readRotaryConfig } from "@longspan/rewriter";
import { createRandomBytes, createRandomTensor } from "../workloads/random.js";
import type { Layout } from "./synthetic.js";

/**
 * The graphs of a model directory, which share one weight file.
 * - `published`: as the builder writes it. Longspan loads this one.
 * - `baseline`: with float32 logits for the last position only.
 * - `capture`: as `baseline`, with int32 ids and the lengths as inputs, since graph capture allows no node on the CPU.
 */
export const GRAPH_FILES = { published: "model.onnx", baseline: "peer.onnx", capture: "capture.onnx" };
type GraphKind = keyof typeof GRAPH_FILES;

export type ActivationType = "float16" | "float32";

const DATA_FILE = "model.onnx.data";
const BLOCK_SIZE = 32;
/** Of a uniform 4-bit code minus the zero point 8. */
const CODE_RMS = Math.sqrt(21.5);
/** Of a scale that is uniform in [1, 2). */
const MANTISSA_RMS = Math.sqrt(7 / 3);
const SIGN_AND_MANTISSA_MASK = 0x83ff;
const EPSILON = 1e-5;

/** The bytes that one decode step must read: every matrix once, and the f16 keys and values of `tokenCount` positions. */
export function getDecodeBytes(layout: Layout, tokenCount: number): number {
  const { layers, hidden, mlp, heads, kvHeads, headSize, vocab } = layout;
  const weightCount = hidden * (vocab + layers * (2 * (heads + kvHeads) * headSize + 3 * mlp));
  return weightCount * (1 / 2 + 2 / BLOCK_SIZE) + layers * 2 * kvHeads * headSize * 2 * tokenCount;
}

export async function writeQuantizedModel(
  layout: Layout,
  dtype: ActivationType,
  directory: string,
): Promise<void> {
  await mkdir(directory, { recursive: true });
  for (const [kind, file] of Object.entries(GRAPH_FILES)) {
    // Every graph declares the same large tensors in the same order, so their offsets agree.
    const split = await splitModel(new QuantizedDecoderBuilder(layout, dtype).build(kind as GraphKind));
    if (kind === "published") await writeFileAtomic(join(directory, DATA_FILE), split.data());
    await writeFileAtomic(join(directory, file), split.model(DATA_FILE));
  }
  const decoder = { filename: GRAPH_FILES.published };
  const config = { model: { type: layout.family, context_length: layout.context, eos_token_id: 0, decoder } };
  await writeFileAtomic(join(directory, "genai_config.json"), JSON.stringify(config));
}

/**
 * f16 values with random signs and mantissas added to `minMagnitude`, so that their magnitudes are in
 * [minMagnitude, 2 · minMagnitude]. As float32 they have the same values.
 */
function createScales(seed: string, shape: number[], minMagnitude: number, dtype: ActivationType): Tensor {
  const [minBits] = hostTensor("float16", [1], [minMagnitude]).data as Uint16Array;
  const elementBytes = getByteLength(dtype, [1]);
  const source = createComputedSource(getByteLength(dtype, shape), async (offset, length) => {
    const first = Math.floor(offset / elementBytes);
    const count = Math.ceil((offset + length) / elementBytes) - first;
    const data = new Uint16Array(new Uint8Array(createRandomBytes(seed, 2 * count, 2 * first)).buffer);
    for (let i = 0; i < count; i++) data[i] = (data[i] & SIGN_AND_MANTISSA_MASK) + minBits;
    const values = dtype === "float16" ? data : toFloat32({ dtype: "float16", shape: [count], data });
    return viewAsBytes(values).subarray(offset % elementBytes, (offset % elementBytes) + length);
  });
  return new Tensor(dtype, shape, source);
}

interface QuantizedMatrix {
  codes: Value;
  scales: Value;
  N: number;
  K: number;
}

class QuantizedDecoderBuilder {
  readonly #g = new GraphBuilder();
  readonly #presents = new Map<string, Value>();

  constructor(
    private readonly layout: Layout,
    private readonly dtype: ActivationType,
  ) {}

  build(kind: GraphKind): Model {
    const { layers, hidden, kvHeads, headSize, vocab } = this.layout;
    const { op } = this.#g;
    const inputIds = this.#g.input("input_ids", kind === "capture" ? "int32" : "int64", [
      "batch_size",
      "sequence_length",
    ]);
    const lengths = kind === "capture" ? this.#declareLengths() : this.#computeLengths();
    const rotaryCaches = this.#createRotaryCaches();
    const embedding = this.#createMatrix("lm_head", vocab, hidden, Math.sqrt(hidden));
    const table = op.Reshape(embedding.codes, [vocab, hidden / 2]);
    const attributes = { bits: 4, block_size: BLOCK_SIZE, gather_axis: 0, quantize_axis: 1 };
    let residual = op.GatherBlockQuantized(table, inputIds, embedding.scales, attributes);
    let x = op.SimplifiedLayerNormalization(residual, this.#createGamma("input_norm"), {
      axis: -1,
      epsilon: EPSILON,
      stash_type: 1,
    });
    const addAndNormalize = (update: Value, name: string): void => {
      const gamma = this.#createGamma(name);
      [x, , , residual] = op.SkipSimplifiedLayerNormalization(residual, update, gamma, { epsilon: EPSILON });
    };
    for (let layer = 0; layer < layers; layer++) {
      addAndNormalize(this.#addAttention(x, layer, lengths, rotaryCaches), `layers.${layer}.attention_norm`);
      addAndNormalize(this.#addMlp(x, layer), `layers.${layer}.mlp_norm`);
    }

    if (kind === "published") {
      const shape = ["batch_size", "sequence_length", vocab];
      this.#g.output("logits", this.#multiply(x, embedding), this.dtype, shape);
    } else {
      const logits = this.#multiply(op.Slice(x, [-1], [2 ** 31 - 1], [1]), embedding);
      this.#g.output("logits", op.Cast(logits, { to: "float32" }), "float32", ["batch_size", 1, vocab]);
    }
    for (const [name, present] of this.#presents) {
      this.#g.output(name, present, this.dtype, ["batch_size", kvHeads, "total_sequence_length", headSize]);
    }
    return this.#g.model();
  }

  #declareLengths(): [Value, Value] {
    return [this.#g.input("seqlens_k", "int32", ["batch_size"]), this.#g.input("total_length", "int32", [1])];
  }

  #computeLengths(): [Value, Value] {
    const { op } = this.#g;
    const mask = this.#g.input("attention_mask", "int64", ["batch_size", "total_sequence_length"]);
    const lastPosition = op.Sub(op.ReduceSum(mask, [1], { keepdims: 0 }), this.#g.constant([1], "int64"));
    const totalLength = op.Gather(op.Shape(mask), 1, { axis: 0 });
    return [op.Cast(lastPosition, { to: "int32" }), op.Cast(totalLength, { to: "int32" })];
  }

  #createRotaryCaches(): CosSin<Value> {
    const { hidden, heads, headSize, context, rotary } = this.layout;
    const config = {
      hidden_size: hidden,
      num_attention_heads: heads,
      head_dim: headSize,
      max_position_embeddings: context,
      partial_rotary_factor: rotary,
      rope_theta: 10_000,
    };
    return buildRotaryCaches(this.#g, readRotaryConfig(config), { dtype: this.dtype });
  }

  #addAttention(x: Value, layer: number, lengths: [Value, Value], { cos, sin }: CosSin<Value>): Value {
    const { layers, hidden, heads, kvHeads, headSize } = this.layout;
    const pastShape = ["batch_size", kvHeads, "past_sequence_length", headSize];
    const pastKey = this.#g.input(`past_key_values.${layer}.key`, this.dtype, pastShape);
    const pastValue = this.#g.input(`past_key_values.${layer}.value`, this.dtype, pastShape);
    // Scores have a standard deviation of 1.25² ≈ 1.6, so a bug in attention changes the chosen token.
    const qkv = this.#project(x, `layers.${layer}.qkv_proj`, (heads + 2 * kvHeads) * headSize, hidden, 1.25);
    const inputs = [qkv, undefined, undefined, pastKey, pastValue, ...lengths, cos, sin] as const;
    const [output, presentKey, presentValue] = this.#g.op.GroupQueryAttention(...inputs, {
      num_heads: heads,
      kv_num_heads: kvHeads,
      scale: 1 / Math.sqrt(headSize),
      local_window_size: -1,
      do_rotary: 1,
      rotary_interleaved: 0,
    });
    this.#presents.set(`present.${layer}.key`, presentKey).set(`present.${layer}.value`, presentValue);
    return this.#project(output, `layers.${layer}.o_proj`, hidden, heads * headSize, 1.5 / Math.sqrt(layers));
  }

  #addMlp(x: Value, layer: number): Value {
    const { layers, hidden, mlp } = this.layout;
    const { op } = this.#g;
    const gate = this.#project(x, `layers.${layer}.gate_proj`, mlp, hidden, 1);
    const up = this.#project(x, `layers.${layer}.up_proj`, mlp, hidden, 1);
    const product = op.Mul(op.Mul(gate, op.Sigmoid(gate)), up);
    // With updates of 1 / sqrt(layers), as in GPT-2's initialization, rounding errors do not grow with depth.
    return this.#project(product, `layers.${layer}.down_proj`, hidden, mlp, 1.2 / Math.sqrt(layers));
  }

  #project(x: Value, name: string, N: number, K: number, gain: number): Value {
    return this.#multiply(x, this.#createMatrix(name, N, K, gain));
  }

  #multiply(x: Value, { codes, scales, N, K }: QuantizedMatrix): Value {
    const attributes = { K, N, bits: 4, block_size: BLOCK_SIZE, accuracy_level: 4 };
    return this.#g.op.MatMulNBits(x, codes, scales, attributes);
  }

  /** An [N, K] matrix whose output has `gain` times the RMS of its input. */
  #createMatrix(name: string, N: number, K: number, gain: number): QuantizedMatrix {
    if (K % BLOCK_SIZE !== 0) throw new Error(`${name} has K = ${K}; expected a multiple of ${BLOCK_SIZE}.`);
    const blockCount = K / BLOCK_SIZE;
    const source = createComputedSource((N * K) / 2, async (offset, length) =>
      createRandomBytes(name, length, offset),
    );
    const codes = new Tensor("uint8", [N, blockCount, BLOCK_SIZE / 2], source);
    const minScale = gain / (Math.sqrt(K) * CODE_RMS * MANTISSA_RMS);
    const scales = createScales(`${name} scales`, [N, blockCount], minScale, this.dtype);
    return {
      codes: this.#g.initializer(`${name}.weight_Q4`, codes),
      scales: this.#g.initializer(`${name}.weight_scales`, scales),
      N,
      K,
    };
  }

  /** Of RMS 1. Its random signs keep the tied head from always choosing the input token. */
  #createGamma(name: string): Value {
    const gamma = createRandomTensor(name, this.dtype, [this.layout.hidden], Math.sqrt(3));
    return this.#g.initializer(`${name}.weight`, gamma);
  }
}
