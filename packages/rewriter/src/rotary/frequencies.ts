// Rotary frequencies as transformers computes them, in float32: at position 131071 one ULP of a
// frequency moves the angle by 0.008, so each step is rounded as it is there.

const f32 = Math.fround;

/** theta^(2i/R) for i < R/2: the reciprocals of the unscaled frequencies. */
export function computeBasePowers(theta: number, rotaryDim: number): Float32Array {
  return new Float32Array(rotaryDim / 2).map((_, i) => f32(theta) ** f32((2 * i) / rotaryDim));
}

/** 1 / (getFactor(i) · base[i]). */
export function computeScaledFrequencies(base: Float32Array, getFactor: (i: number) => number): Float32Array {
  return base.map((basePower, i) => 1 / f32(f32(getFactor(i)) * basePower));
}

export interface Llama3Scaling {
  factor: number;
  lowFrequencyFactor: number;
  highFrequencyFactor: number;
  originalLength: number;
}

/** Low frequencies are divided by `factor`, high ones are unchanged, and those between are interpolated. */
export function computeLlama3Frequencies(base: Float32Array, scaling: Llama3Scaling): Float32Array {
  const { factor, lowFrequencyFactor: low, highFrequencyFactor: high, originalLength } = scaling;
  return base.map((basePower) => {
    const frequency = f32(1 / basePower);
    const rotationCount = (originalLength * frequency) / (2 * Math.PI);
    if (rotationCount > high) return frequency;
    const smoothFactor = rotationCount <= low ? 0 : (rotationCount - low) / (high - low);
    return ((1 - smoothFactor) * frequency) / factor + smoothFactor * frequency;
  });
}

export interface YarnScaling {
  theta: number;
  factor: number;
  originalLength: number;
  betaFast: number;
  betaSlow: number;
  truncate: boolean;
}

/** Channels with over `betaFast` rotations in `originalLength` are unscaled; under `betaSlow`, divided by `factor`. */
export function computeYarnFrequencies(base: Float32Array, scaling: YarnScaling): Float32Array {
  const { theta, factor, originalLength, truncate } = scaling;
  const findCorrectionDim = (rotationCount: number): number =>
    (base.length * Math.log(originalLength / (2 * Math.PI * rotationCount))) / Math.log(theta);
  const fast = findCorrectionDim(scaling.betaFast);
  const slow = findCorrectionDim(scaling.betaSlow);
  const first = Math.max(truncate ? Math.floor(fast) : fast, 0);
  const last = Math.min(truncate ? Math.ceil(slow) : slow, 2 * base.length - 1);
  return base.map((basePower, i) => {
    const ramp = Math.min(Math.max((i - first) / (last - first || 0.001), 0), 1);
    return ramp * f32(1 / f32(factor * basePower)) + (1 - ramp) * f32(1 / basePower);
  });
}

export function computeYarnAttentionFactor(factor: number, mscale = 1): number {
  return factor <= 1 ? 1 : 0.1 * mscale * Math.log(factor) + 1;
}

export function computeLongRopeAttentionFactor(factor: number, originalLength: number): number {
  return factor <= 1 ? 1 : Math.sqrt(1 + Math.log(factor) / Math.log(originalLength));
}
