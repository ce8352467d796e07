/** Seeded random data, from a 32-bit linear congruential generator with a mixed output. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed >>> 0;
  }

  /** In [0, 1). */
  uniform(): number {
    this.#state = (Math.imul(this.#state, 747796405) + 2891336453) >>> 0;
    const mixed = Math.imul((this.#state >>> ((this.#state >>> 28) + 4)) ^ this.#state, 277803737);
    return (((mixed >>> 22) ^ mixed) >>> 0) / 2 ** 32;
  }

  /** In [0, bound). */
  integer(bound: number): number {
    return Math.floor(this.uniform() * bound);
  }

  integers(length: number, bound: number): number[] {
    return Array.from({ length }, () => this.integer(bound));
  }

  choice<T>(...options: T[]): T {
    return options[this.integer(options.length)];
  }

  /** `value` one time in three. */
  maybe<T>(value: T): T | undefined {
    return this.integer(3) === 0 ? value : undefined;
  }

  /** Each in [-scale, scale). */
  floats(length: number, scale = 1): Float32Array<ArrayBuffer> {
    return new Float32Array(length).map(() => (2 * this.uniform() - 1) * scale);
  }

  bytes(length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(length).map(() => this.integer(256));
  }
}
