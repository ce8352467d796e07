import type { ShaderModule } from "./shader-module.js";

/**
 * Defines, for f32: `sigmoid(x)`, `safe_tanh(x)`, `erf(x)`, `quick_gelu(x, alpha)`, `gelu_tanh(x)` and
 * `gelu_erf(x)`. None overflows in an intermediate value, which WGSL's built-in `tanh` and a plain `exp(-x)` do on some
 * GPUs.
 */
export const activations: ShaderModule<never> = {
  source: /* wgsl */ `
    fn sigmoid(x: f32) -> f32 {
      let decay = exp(-abs(x));
      return select(1.0, decay, x < 0.0) / (1.0 + decay);
    }
    fn safe_tanh(x: f32) -> f32 {
      let decay = exp(-2.0 * abs(x));
      let large_x = (1.0 - decay) / (1.0 + decay);
      let s = x * x; // Near 0, 1 - decay cancels, so use the Taylor series.
      let small_x = x + x * s * (-1.0 / 3.0 + s * (2.0 / 15.0 + s * (-17.0 / 315.0 + s * (62.0 / 2835.0))));
      return select(small_x, sign(x) * large_x, abs(x) > 0.25);
    }
    // 1 - erf(|x|), within 1.5e-7: Abramowitz and Stegun, 7.1.26.
    fn erf_tail(x: f32) -> f32 {
      let t = 1.0 / (1.0 + 0.3275911 * abs(x));
      let series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
      return t * series * exp(-x * x);
    }
    fn erf(x: f32) -> f32 {
      let s = x * x;
      let small_x = 1.1283791671 * x * (1.0 + s * (-1.0 / 3.0 + s * (0.1 + s * (-1.0 / 42.0 + s / 216.0))));
      return select(small_x, sign(x) * (1.0 - erf_tail(x)), abs(x) > 0.25);
    }
    fn quick_gelu(x: f32, alpha: f32) -> f32 { return x * sigmoid(alpha * x); }
    // (1 + tanh(v)) / 2 = sigmoid(2v).
    fn gelu_tanh(x: f32) -> f32 { return x * sigmoid(1.5957691216 * x * (1.0 + 0.044715 * x * x)); }
    fn gelu_erf(x: f32) -> f32 {
      let tail = 0.5 * erf_tail(0.70710678119 * x);
      return x * select(1.0 - tail, tail, x < 0.0);
    }`,
};
