import type { Node } from "../graph/node.js";
import type { Shape } from "../graph/value.js";
import type { OpName } from "../schema/op-table.js";
import { ceilDivDim, mulDims } from "../shape/dim.js";
import { InferenceContext, type InferenceRule, type Inputs } from "./context.js";
import { inferGatherShape } from "./movement.js";

/** w[n, k] = (q[n, k] − zero[n, j]) · scales[n, j], with j = floor(k / blockSize). */
export interface MatMulNBitsInfo {
  K: number;
  N: number;
  bits: 2 | 4 | 8;
  blockSize: number;
  /** ceil(K / blockSize) */
  blocks: number;
  /** Without zero points, zero is 2^(bits − 1). */
  zeroPoints: "none" | "packed" | "float";
}

export interface GatherBlockQuantizedInfo {
  gatherAxis: number;
  quantizeAxis: number;
  bits: 2 | 4 | 8;
  blockSize: number;
  /** The zero point when there is no input for it. */
  defaultZero: number;
  /** The shape of the data in values, where uint8 data counts bytes. */
  logicalShape: Shape;
}

function readBlockSize(context: InferenceContext, fallback?: number): number {
  const blockSize = context.readCount("block_size", fallback, 16);
  if (blockSize & (blockSize - 1))
    context.fail("invalid-attribute", `block_size must be a power of two, but is ${blockSize}.`);
  return blockSize;
}

/** Validates a MatMulNBits and returns its layout. */
export function readMatMulNBits(node: Node, inputs: Inputs): MatMulNBitsInfo {
  const context = new InferenceContext(node, inputs);
  const [K, N, bits, blockSize] = [
    context.readCount("K"),
    context.readCount("N"),
    context.readChoice("bits", [4, 2, 8]),
    readBlockSize(context),
  ];
  context.readChoice("accuracy_level", [0, 1, 2, 3, 4]);
  if (node.int("weight_prepacked", 0) !== 0)
    context.fail("unsupported-feature", "weight_prepacked weights are in a layout for CUDA only.");
  const blocks = Math.ceil(K / blockSize);
  const isPacked = context.dtype("zero_points") === "uint8";
  context.requireFloatType(isPacked ? ["a", "scales", "bias"] : ["a", "scales", "zero_points", "bias"]);
  context.requireType("b", "uint8");
  context.requireType("g_idx", "int32");

  const a = context.requireMinRank("a", 1);
  if (a) context.requireShape("a", a.with(-1, K));
  context.requireShape("b", [N, blocks, (blockSize * bits) / 8]);
  context.requireOneOfShapes("scales", [N, blocks], [N * blocks]);
  const zeroWidth = isPacked ? Math.ceil((blocks * bits) / 8) : blocks;
  context.requireOneOfShapes("zero_points", [N, zeroWidth], [N * zeroWidth]);
  context.requireOneOfShapes("g_idx", [K], [blocks * blockSize]);
  context.requireShape("bias", [N]);
  const unpacked = context.has("zero_points") ? "float" : "none";
  return { K, N, bits, blockSize, blocks, zeroPoints: isPacked ? "packed" : unpacked };
}

/** Validates a GatherBlockQuantized, whose data must have a known rank, and returns its layout. */
export function readGatherBlockQuantized(node: Node, inputs: Inputs): GatherBlockQuantizedInfo {
  const context = new InferenceContext(node, inputs);
  if (context.dtype("data")?.startsWith("float"))
    context.fail("unsupported-feature", `${context.dtype("data")} data is not supported.`);
  context.requireType("data", "uint8", "int4", "uint4");
  context.requireSameType(["data", "zero_points"]);
  context.requireFloatType(["scales"]);
  const data = context.requireKnown(context.requireMinRank("data", 2), "The rank of data");
  const isBytes = context.dtype("data") === "uint8";
  const bits = isBytes ? context.readChoice("bits", [4, 2, 8]) : context.readChoice("bits", [4]);
  const blockSize = readBlockSize(context, 128);
  const gatherAxis = context.readAxis(data.length, 0, "gather_axis");
  const quantizeAxis = context.readAxis(data.length, 1, "quantize_axis");
  if (isBytes && (gatherAxis !== 0 || (bits < 8 && quantizeAxis === 0))) {
    context.fail(
      "invalid-attribute",
      "uint8 data needs gather_axis 0, and below 8 bits another quantize_axis.",
    );
  }
  const perElement = isBytes ? 8 / bits : 1;
  const logicalShape = data.with(-1, mulDims(data[data.length - 1], perElement));
  const scales = context.requireShape(
    "scales",
    logicalShape.with(quantizeAxis, ceilDivDim(logicalShape[quantizeAxis], blockSize)),
  );
  context.requireShape("zero_points", scales.with(-1, ceilDivDim(scales[scales.length - 1], perElement)));
  return {
    gatherAxis,
    quantizeAxis,
    bits,
    blockSize,
    defaultZero: isBytes ? 2 ** (bits - 1) : 0,
    logicalShape,
  };
}

export const QUANTIZED_RULES = {
  MatMulNBits(context) {
    const { N } = readMatMulNBits(context.node, context.inputs);
    return [{ dtype: context.dtype("a") ?? context.dtype("scales"), shape: context.shape("a")?.with(-1, N) }];
  },
  GatherBlockQuantized(context) {
    const { logicalShape, gatherAxis } = readGatherBlockQuantized(context.node, context.inputs);
    return [{ dtype: context.dtype("scales"), shape: inferGatherShape(context, logicalShape, gatherAxis) }];
  },
} satisfies Partial<Record<OpName, InferenceRule>>;
