import { createCipheriv, createHash } from "node:crypto";
import { type DataType, elementCount, type HostTensor, hostTensor } from "@longspan/ir";

const BLOCK = 16;

/** Any range of the endless random bytes that `seed` names. A cipher in counter mode makes gigabytes a second. */
export function createRandomBytes(seed: string, length: number, offset = 0): Uint8Array {
  const key = createHash("sha256").update(seed).digest();
  const counter = Buffer.alloc(BLOCK);
  counter.writeBigUInt64BE(BigInt(Math.floor(offset / BLOCK)), 8);
  const skipped = offset % BLOCK;
  return createCipheriv("aes-256-ctr", key, counter)
    .update(new Uint8Array(skipped + length))
    .subarray(skipped);
}

/** Values `start` to `start + length` of a stream that is uniform in [-scale, scale). */
export function createRandomFloats(seed: string, length: number, scale = 1, start = 0): Float32Array {
  const words = new Int16Array(new Uint8Array(createRandomBytes(seed, 2 * length, 2 * start)).buffer);
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) values[i] = (words[i] * scale) / 2 ** 15;
  return values;
}

export function createRandomTensor(seed: string, dtype: DataType, shape: number[], scale = 1): HostTensor {
  const data = createRandomFloats(seed, elementCount(shape), scale);
  return dtype === "float32" ? { dtype, shape, data } : hostTensor(dtype, shape, data);
}

/** Each in [0, bound). */
export function createRandomIntegers(seed: string, length: number, bound: number): number[] {
  return Array.from(
    new Uint32Array(new Uint8Array(createRandomBytes(seed, 4 * length)).buffer),
    (word) => word % bound,
  );
}
