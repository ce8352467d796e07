// Node 20 has no Float16Array, and a polyfill would add 1.4 KB gzipped to the browser bundle.

const FLOAT16_INFINITY = 0x7c00;
const scratch = new DataView(new ArrayBuffer(8));
let float16Table: Float32Array | undefined;

export function float16ToFloat32(bits: Uint16Array): Float32Array<ArrayBuffer> {
  float16Table ??= new Float32Array(2 ** 16).map((_, pattern) => {
    const [exponent, fraction] = [(pattern >> 10) & 31, (pattern & 1023) / 1024];
    const finite = exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15);
    const special = fraction === 0 ? Number.POSITIVE_INFINITY : Number.NaN;
    return (pattern >> 15 ? -1 : 1) * (exponent === 31 ? special : finite);
  });
  const table = float16Table;
  const values = new Float32Array(bits.length);
  for (let i = 0; i < bits.length; i++) values[i] = table[bits[i]];
  return values;
}

/** Rounds to nearest, ties to even. */
export function float32ToFloat16(values: ArrayLike<number>): Uint16Array<ArrayBuffer> {
  const bits = new Uint16Array(values.length);
  for (let i = 0; i < values.length; i++) {
    scratch.setFloat64(0, values[i]);
    const high = scratch.getUint16(0);
    const exponent = Math.min(Math.max(((high >> 4) & 2047) - 1023, -14), 16);
    // |x| · 2^(10 − exponent) is in ULPs. Adding 2⁵² rounds to an integer, ties to even.
    const steps = (Math.abs(values[i]) * (1 << (16 - exponent))) / 64 + 2 ** 52 - 2 ** 52;
    const magnitude = Math.min((exponent + 14) * 1024 + steps, FLOAT16_INFINITY);
    bits[i] = Number.isNaN(steps) ? 0x7e00 : (high & 0x8000) | magnitude;
  }
  return bits;
}

export function bfloat16ToFloat32(
  bits: Uint16Array,
  target = new Float32Array(bits.length),
): Float32Array<ArrayBuffer> {
  const words = new Int32Array(target.buffer, target.byteOffset, bits.length);
  for (let i = 0; i < bits.length; i++) words[i] = bits[i] << 16;
  return target;
}

/** Rounds to nearest, ties to even. */
export function float32ToBfloat16(values: ArrayLike<number>): Uint16Array<ArrayBuffer> {
  const words = new Uint32Array(new Float32Array(values).buffer);
  const bits = new Uint16Array(words.length);
  for (let i = 0; i < words.length; i++) {
    const word = words[i];
    const isNotANumber = (word & 0x7fffffff) > 0x7f800000;
    bits[i] = isNotANumber ? 0x7fc0 : (word + 0x7fff + ((word >>> 16) & 1)) >>> 16;
  }
  return bits;
}
