import type { ShaderModule } from "../core/shader-module.js";

/**
 * A score is a logit after bias, penalties and bans. Scores stay finite, since WGSL may assume that they do.
 * Tile t holds the ids t, t + tiles, t + 2·tiles, …, so adjacent threads read adjacent words.
 */
export const scores: ShaderModule<never> = {
  source: /* wgsl */ `
    const BANNED = -1e30f;

    struct Tile {
      max_score: f32,
      mass: f32, // The sum of relative_mass(score, max_score).
      argmax: u32, // The id with the highest perturbed score.
      perturbed_score: f32,
      invalid: u32, // Whether a logit is NaN or +Infinity.
    }

    fn relative_mass(score: f32, max_score: f32, temperature: f32) -> f32 {
      return exp(max(score - max_score, -80f * temperature) / temperature);
    }`,
};

export const TILE_BYTES = 20;

/**
 * Gumbel-max: the id with the highest `score + temperature · Gumbel noise` is a sample of softmax(score / temperature),
 * so sampling needs no prefix sum. The noise is a hash of the seed, the history's length and the id.
 */
export const gumbelNoise: ShaderModule<never> = {
  source: /* wgsl */ `
    // The finalizer of MurmurHash3.
    fn fmix32(value: u32) -> u32 {
      var x = (value ^ (value >> 16u)) * 0x85ebca6bu;
      x = (x ^ (x >> 13u)) * 0xc2b2ae35u;
      return x ^ (x >> 16u);
    }

    fn noise_key(seed: u32, length: u32) -> vec2u {
      let first = fmix32(seed + 0x9e3779b9u);
      return vec2u(fmix32(first + length), fmix32(first ^ fmix32(length + 0x7f4a7c15u)));
    }

    fn gumbel(key: vec2u, id: u32) -> f32 {
      let bits = fmix32(fmix32(id ^ key.x) + key.y);
      let x = (f32(bits) + 0.5) * 0x1p-32f;
      // −log(1 − x). Improbable ids are selected where x is tiny and 1 − x would round to 1, so use the series.
      let series = x * (1f + x * (0.5 + x * (1f / 3f + x * 0.25)));
      return -log(select(-log((f32(~bits) + 0.5) * 0x1p-32f), series, x < 0x1p-5f));
    }`,
};
