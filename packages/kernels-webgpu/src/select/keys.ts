import type { ShaderModule } from "../core/shader-module.js";

/**
 * Defines `ordered_key(f32) -> u32`, which sorts as the float does, and its inverse `key_value`. Both zeros
 * share a key. A NaN sorts beyond the infinity of its sign.
 */
export const orderedKeys: ShaderModule<never> = {
  source: /* wgsl */ `
    fn ordered_key(value: f32) -> u32 {
      let bits = bitcast<u32>(value);
      return select(bits | 0x80000000u, ~bits, bits > 0x80000000u);
    }
    fn key_value(key: u32) -> f32 {
      return bitcast<f32>(select(~key, key & 0x7fffffffu, key >= 0x80000000u));
    }`,
};
