import { getByteLength, type HostTensor, type Value } from "@longspan/ir";
import { createRandomBytes, createRandomTensor } from "./random.js";
import type { AddWork, WorkloadBuilder } from "./workload.js";

export interface Heads {
  heads: number;
  kvHeads: number;
  headSize: number;
}

export interface AttentionShape extends Heads {
  /** The length after the call. */
  keys: number;
  /** New tokens. @default 1 */
  rows?: number;
  /** @default "float32" */
  dtype?: "float32" | "float16";
  window?: number;
  /** @default "in place" */
  cache?: "in place" | "growing" | "int8" | "int4";
}

/** The minimum bytes that a call reads, and its useful FLOPs. */
export function computeAttentionCost(shape: AttentionShape): { bytes: number; flops: number } {
  const { heads, kvHeads, headSize, keys, rows = 1, window = keys } = shape;
  const { dtype, width } = getCacheLayout(shape);
  const visible = Math.min(window, keys - (rows - 1) / 2);
  return {
    bytes: 2 * getByteLength(dtype, [kvHeads, Math.min(keys, window + rows - 1), width]),
    flops: 4 * heads * headSize * rows * visible,
  };
}

function getCacheLayout({ cache, dtype = "float32", headSize }: AttentionShape): {
  dtype: HostTensor["dtype"];
  width: number;
  bits?: number;
} {
  if (cache === "int8") return { dtype: "int8", width: headSize, bits: 8 };
  if (cache === "int4") return { dtype: "uint8", width: headSize / 2, bits: 4 };
  return { dtype, width: headSize };
}

/** GroupQueryAttention as model builders emit it: packed QKV, and rotary inside. */
export function createAttentionWork(shape: AttentionShape): AddWork {
  const { heads, kvHeads, headSize, keys, rows = 1, dtype = "float32", window, cache } = shape;
  const { dtype: cacheType, width, bits } = getCacheLayout(shape);
  const cacheShape = [1, kvHeads, cache === "growing" ? keys - rows : keys, width];
  const createCacheData = (seed: string): HostTensor => {
    if (!bits) return createRandomTensor(seed, dtype, cacheShape);
    const bytes = createRandomBytes(seed, getByteLength(cacheType, cacheShape));
    return { dtype: cacheType, shape: cacheShape, data: bits === 8 ? new Int8Array(bytes) : bytes };
  };
  return (g) => {
    const qkv = g.feed(
      "qkv",
      createRandomTensor("qkv", dtype, [1, rows, (heads + 2 * kvHeads) * headSize], 2),
    );
    const past = [g.feed("key", createCacheData("key")), g.feed("value", createCacheData("value"))] as const;
    // ONNX Runtime would infer that a present is as long as its past, and reject a longer one.
    if (cache === "growing") for (const value of past) value.shape = [1, kvHeads, "past", width];
    const scale = bits ? g.constant([2 ** (1 - bits)], "float32") : undefined;
    const quantType = bits ? "PER_TENSOR" : undefined;
    const [output, ...present] = g.op.GroupQueryAttention(
      qkv,
      undefined,
      undefined,
      ...past,
      ...g.feedLengths(keys),
      ...addRotaryTables(g, dtype, [keys, headSize / 2]),
      undefined,
      undefined,
      undefined,
      scale,
      scale,
      {
        num_heads: heads,
        kv_num_heads: kvHeads,
        do_rotary: 1,
        local_window_size: window,
        k_quant_type: quantType,
        v_quant_type: quantType,
        kv_cache_bit_width: bits,
      },
    );
    for (const [index, value] of present.entries()) {
      if (cache === "growing") g.addPresentOutput(value, past[index]);
      else g.addInPlaceOutput(value, past[index]);
    }
    output.dtype = dtype;
    return output;
  };
}

/** Random tables cost the same as true ones. */
export function addRotaryTables(
  g: WorkloadBuilder,
  dtype: HostTensor["dtype"],
  shape: number[],
): [Value, Value] {
  return [
    g.constant(createRandomTensor("cos", dtype, shape)),
    g.constant(createRandomTensor("sin", dtype, shape)),
  ];
}
