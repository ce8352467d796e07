import { createPoisonedBuffer } from "@longspan/testing/gpu";
import { ceilDiv, roundUp, uploadWeight, weightLayout } from "../src/index.js";
import { decodeFloats, decodeWeight } from "../src/reference/index.js";

/** Random values of `type` below 1 in size: their bytes, and the numbers that they encode. */
export function randomFloats(random, type, length) {
  const floats = random.floats(length);
  const encode = {
    f32: () => floats,
    bf16: () => Uint16Array.from(new Uint32Array(floats.buffer), (bits) => bits >>> 16),
    f16: () =>
      new Uint16Array(length).map(() => (random.integer(2) << 15) | (0x2800 + random.integer(0x1400))),
  };
  const bytes = new Uint8Array(encode[type]().buffer);
  return { bytes, values: decodeFloats(type, bytes) };
}

/** A source tensor as a file would hold it, with noise in all its padding. */
export function randomWeightBytes(random, { rows, columns, format }) {
  if (format.kind === "dense") return { data: randomFloats(random, format.type, rows * columns).bytes };
  const { bits, blockSize, scaleType, zeroPoints, packing = "blocks" } = format;
  const blocks = ceilDiv(columns, blockSize);
  const packed = (length) =>
    random.bytes(packing === "flat" ? ceilDiv(rows * length * bits, 8) : rows * ceilDiv(length * bits, 8));
  const perBlock = () => randomFloats(random, scaleType, rows * blocks).bytes;
  return {
    data: packed(packing === "blocks" ? roundUp(columns, blockSize) : columns),
    scales: perBlock(),
    zeroPoints: { packed: () => packed(blocks), float: perBlock }[zeroPoints]?.(),
  };
}

export function createSegment(rows, bytes) {
  const createReader = (source) => source && ((offset, length) => source.subarray(offset, offset + length));
  return {
    rows,
    data: createReader(bytes.data),
    scales: createReader(bytes.scales),
    zeroPoints: createReader(bytes.zeroPoints),
  };
}

/** Uploads `segments` into buffers that start as NaN. */
export async function loadWeight(kernels, options, segments) {
  const layout = weightLayout(kernels.profile, options);
  const buffers = Object.fromEntries(
    layout.shards.map(({ operand, bytes }) => [operand, createPoisonedBuffer(kernels.device, bytes)]),
  );
  await uploadWeight(kernels, layout, buffers, segments);
  return { layout, buffers };
}

/** A random weight on the device, stacked from segments of `segmentRows` rows, and its values. */
export async function randomWeight(kernels, random, options, segmentRows = [options.rows]) {
  const sources = segmentRows.map((rows) => ({
    rows,
    bytes: randomWeightBytes(random, { ...options, rows }),
  }));
  const segments = sources.map(({ rows, bytes }) => createSegment(rows, bytes));
  const values = sources.flatMap(({ rows, bytes }) => [...decodeWeight({ ...options, rows }, bytes)]);
  return { ...(await loadWeight(kernels, options, segments)), values };
}

export const dense = (type) => ({ kind: "dense", type });
export const quantized = (bits, blockSize, overrides = {}) => ({
  kind: "quantized",
  bits,
  blockSize,
  scaleType: "f32",
  ...overrides,
});

/** Every way to decode, at least once. */
export const FORMATS = [
  dense("f32"),
  dense("f16"),
  dense("bf16"),
  quantized(4, 32),
  quantized(4, 16, { scaleType: "f16", zeroPoints: "packed" }),
  quantized(4, 128, { scaleType: "bf16", zeroPoints: "float" }),
  quantized(8, 32, { scaleType: "f16" }),
  quantized(8, 16, { zeroPoints: "packed", packing: "rows" }),
  quantized(2, 16, { zeroPoints: "packed" }),
  quantized(2, 64, { zeroPoints: "float", packing: "rows" }),
  quantized(4, 16, { signed: true, zeroPoints: "packed", packing: "flat" }),
  quantized(4, 32, { signed: true, packing: "flat" }),
  quantized(4, 32, { zeroPoints: 0, packing: "flat" }),
];
