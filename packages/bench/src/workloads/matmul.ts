import { createRandomBytes, createRandomTensor } from "./random.js";
import type { AddWork } from "./workload.js";

const BLOCK_SIZE = 32;

const FORMATS = {
  q4: { bits: 4, dtype: "float32" },
  q4f16: { bits: 4, dtype: "float16" },
  q8: { bits: 8, dtype: "float32" },
  f16: { bits: 16, dtype: "float16" },
  f32: { bits: 32, dtype: "float32" },
} as const;

export interface MatmulShape {
  format: keyof typeof FORMATS;
  rows: number;
  inputs: number;
  outputs: number;
}

export function isQuantized({ format }: MatmulShape): boolean {
  return FORMATS[format].bits <= 8;
}

export function computeMatmulCost(shape: MatmulShape): { bytes: number; flops: number } {
  const { bits, dtype } = FORMATS[shape.format];
  const scaleBytes = isQuantized(shape) ? (dtype === "float16" ? 2 : 4) / BLOCK_SIZE : 0;
  const weightCount = shape.inputs * shape.outputs;
  return { bytes: weightCount * (bits / 8 + scaleBytes), flops: 2 * shape.rows * weightCount };
}

/** `accuracyLevel` 4 lets ONNX Runtime round the activations to 8 bits. */
export function createMatmulWork(shape: MatmulShape, accuracyLevel = 0): AddWork {
  const { format, rows, inputs, outputs } = shape;
  const { bits, dtype } = FORMATS[format];
  const blockCount = inputs / BLOCK_SIZE;
  return (g) => {
    // Each copy has distinct weights, or they would be deduplicated.
    const seed = `weight ${g.copyIndex}`;
    const x = g.feed("x", createRandomTensor("x", dtype, [1, rows, inputs]));
    const y = isQuantized(shape)
      ? g.op.MatMulNBits(
          x,
          g.constant({
            dtype: "uint8",
            shape: [outputs, blockCount, (BLOCK_SIZE * bits) / 8],
            data: createRandomBytes(seed, (outputs * inputs * bits) / 8),
          }),
          g.constant(createRandomTensor(`${seed} scales`, dtype, [outputs, blockCount], 2 ** -(bits + 3))),
          { K: inputs, N: outputs, bits, block_size: BLOCK_SIZE, accuracy_level: accuracyLevel },
        )
      : g.op.MatMul(x, g.constant(createRandomTensor(seed, dtype, [inputs, outputs], 2 ** -4)));
    y.dtype = dtype;
    return y;
  };
}
