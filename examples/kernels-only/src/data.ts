/** Stands in for a model's activations and weights: values in (−1, 1), the same for one seed. */
export function createRandomFloats(length: number, seed: number): Float32Array<ArrayBuffer> {
  return new Float32Array(length).map((_, i) => (Math.sin(12.9898 * i + 78.233 * seed + 1) * 43758.5453) % 1);
}

/** Rotary tables, [positions, width], whose columns run through `frequencies` frequencies, repeating if need be. */
export function createRotaryTables(
  positions: number,
  width: number,
  frequencies = width,
): Record<"cos" | "sin", Float32Array<ArrayBuffer>> {
  const angle = (i: number): number => Math.floor(i / width) * 10_000 ** (-(i % frequencies) / frequencies);
  const angles = new Float32Array(positions * width).map((_, i) => angle(i));
  return { cos: angles.map(Math.cos), sin: angles.map(Math.sin) };
}

export function computeMaxAbsError(a: ArrayLike<number>, b: ArrayLike<number>): number {
  return Math.max(...Array.from(a, (value, i) => Math.abs(value - b[i])));
}

/** For the references, which keep their caches on the host. */
export function createEmptyCaches(length: number): Record<"keyCache" | "valueCache", Float64Array> {
  return { keyCache: new Float64Array(length), valueCache: new Float64Array(length) };
}
