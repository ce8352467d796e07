import type { Schema } from "./arguments.js";
import { roundUp } from "./math.js";
import type { Slice } from "./program.js";
import type { BindingElement, ShaderModule } from "./shader-module.js";

/** The storage type of floats in a buffer. Arithmetic is always f32, and no type needs an optional feature. */
export type FloatType = "f32" | "f16" | "bf16";

export const FLOAT_TYPES: Schema<FloatType> = { f32: true, f16: true, bf16: true };

export function getFloatBytes(type: FloatType): number {
  return type === "f32" ? 4 : 2;
}

/** The first `count` values of an operand. */
export function sliceOperand<Operand extends string>(
  operand: Operand,
  count: number,
  type: FloatType = "f32",
): Slice<Operand> {
  return { operand, offset: 0, size: roundUp(count * getFloatBytes(type), 4) };
}

const PAIR_CODECS: Record<"f16" | "bf16", ShaderModule<never>> = {
  f16: {
    source: /* wgsl */ `
      fn unpack_f16(word: u32) -> vec2f { return unpack2x16float(word); }
      fn pack_f16(pair: vec2f) -> u32 { return pack2x16float(pair); }`,
  },
  bf16: {
    source: /* wgsl */ `
      fn unpack_bf16(word: u32) -> vec2f { return bitcast<vec2f>(vec2u(word << 16u, word & 0xffff0000u)); }
      fn pack_bf16(pair: vec2f) -> u32 {
        let bits = bitcast<vec2u>(pair);
        let rounded = bits + 0x7fffu + ((bits >> vec2u(16u)) & vec2u(1u)); // To nearest, ties to even.
        let is_nan = (bits & vec2u(0x7fffffffu)) > vec2u(0x7f800000u);
        let halves = select(rounded >> vec2u(16u), vec2u(0x7fc0u), is_nan);
        return halves.x | (halves.y << 16u);
      }`,
  },
};

/** Defines `unpack_TYPE(u32) -> vec2f` and `pack_TYPE(vec2f) -> u32`. */
export function getPairCodec(type: "f16" | "bf16"): ShaderModule<never> {
  return PAIR_CODECS[type];
}

/**
 * A float array taken `width` values at a time. For a binding `x` it defines `load_x(i)`, and `store_x(i, value)`
 * if `x` is written; `i` counts groups of `width`. Two-byte types cannot be stored one at a time.
 */
export function createFloatElement(type: FloatType, width: 1 | 2 | 4): BindingElement {
  const value = width === 1 ? "f32" : `vec${width}f`;
  const layout = type === "f32" ? createPlainLayout(value) : createPairedLayout(type, width);
  return {
    type: layout.type,
    accessors: (x, access) => ({
      imports: type === "f32" ? [] : [getPairCodec(type)],
      source: [
        `fn load_${x}(i: u32) -> ${value} { ${layout.load(x)} }`,
        access === "write" && layout.stored
          ? `fn store_${x}(i: u32, value: ${value}) { ${x}[i] = ${layout.stored}; }`
          : "",
      ].join("\n"),
    }),
  };
}

interface Layout {
  type: string;
  load(array: string): string;
  stored?: string;
}

function createPlainLayout(type: string): Layout {
  return { type, load: (x) => `return ${x}[i];`, stored: "value" };
}

function createPairedLayout(type: "f16" | "bf16", width: 1 | 2 | 4): Layout {
  const [unpack, pack] = [`unpack_${type}`, `pack_${type}`];
  switch (width) {
    case 1:
      return {
        type: "u32",
        load: (x) => `let pair = ${unpack}(${x}[i / 2u]); return select(pair.x, pair.y, i % 2u == 1u);`,
      };
    case 2:
      return { type: "u32", load: (x) => `return ${unpack}(${x}[i]);`, stored: `${pack}(value)` };
    case 4:
      return {
        type: "vec2u",
        load: (x) => `let words = ${x}[i]; return vec4f(${unpack}(words.x), ${unpack}(words.y));`,
        stored: `vec2u(${pack}(value.xy), ${pack}(value.zw))`,
      };
  }
}
