import type { Schema } from "../core/arguments.js";
import { createFloatElement, FLOAT_TYPES, type FloatType, getFloatBytes } from "../core/floats.js";
import { bindInput, type ShaderModule } from "../core/shader-module.js";

/** Rotary embedding: the pair (a, b) becomes (a·cos − b·sin, b·cos + a·sin). */
export interface Rotation {
  /** The rotated channels, twice the width of the `cos` and `sin` tables. */
  readonly channels: number;
  /** The rows of the tables. Positions outside them are clamped. */
  readonly positions: number;
  /** Of the tables. @default "f32" */
  readonly type?: FloatType;
  /** Pair channels (2i, 2i + 1) instead of (i, i + channels / 2). */
  readonly interleaved?: boolean;
  /** The first rotated channel. @default 0 */
  readonly offset?: number;
}

export const ROTATION_OPTIONS: Schema<Rotation> = {
  channels: true,
  positions: true,
  type: FLOAT_TYPES,
  interleaved: true,
  offset: true,
};

/**
 * For a head taken `width` channels at a time, defines `is_rotated(i)`, `get_paired_index(i)` and
 * `rotate(x, paired, i, position)`.
 */
export function createRotationModule(rotation: Rotation, width: 1 | 4): ShaderModule {
  const { channels, positions, type = "f32", interleaved = false, offset = 0 } = rotation;
  const pairsWithinVec4 = interleaved && width === 4;
  const table = createFloatElement(type, pairsWithinVec4 ? 2 : width);
  const bytes = ((positions * channels) / 2) * getFloatBytes(type);
  return {
    imports: [bindInput("cos", table, bytes), bindInput("sin", table, bytes)],
    uniforms: { i32: { last_position: positions - 1 } },
    constants: {
      ROTARY_START: offset / width,
      ROTARY_SPAN: channels / width,
      PAIR_STRIDE: interleaved ? 1 : channels / width / 2,
    },
    source: /* wgsl */ `
      fn is_rotated(i: u32) -> bool { return i - ROTARY_START < ROTARY_SPAN; }
      fn get_table_row(position: i32) -> u32 { return u32(clamp(position, 0, u.last_position)); }
      ${pairsWithinVec4 ? ROTATION_WITHIN_VEC4 : defineRotationAcrossUnits(width === 4 ? "vec4f" : "f32")}`,
  };
}

const ROTATION_WITHIN_VEC4 = /* wgsl */ `
  fn get_paired_index(i: u32) -> u32 { return i; }
  fn rotate(x: vec4f, paired: vec4f, i: u32, position: i32) -> vec4f {
    let entry = get_table_row(position) * ROTARY_SPAN + i - ROTARY_START;
    return x * load_cos(entry).xxyy + vec4f(-1, 1, -1, 1) * paired.yxwz * load_sin(entry).xxyy;
  }`;

function defineRotationAcrossUnits(type: string): string {
  return /* wgsl */ `
    fn is_first_of_pair(i: u32) -> bool { return (i - ROTARY_START) / PAIR_STRIDE % 2u == 0u; }
    fn get_paired_index(i: u32) -> u32 { return select(i - PAIR_STRIDE, i + PAIR_STRIDE, is_first_of_pair(i)); }
    fn rotate(x: ${type}, paired: ${type}, i: u32, position: i32) -> ${type} {
      let unit = i - ROTARY_START;
      let pair = unit / (2u * PAIR_STRIDE) + unit % PAIR_STRIDE;
      let entry = get_table_row(position) * (ROTARY_SPAN / 2u) + pair;
      return x * load_cos(entry) + select(paired, -paired, is_first_of_pair(i)) * load_sin(entry);
    }`;
}

/** The i32 operand `positionIds`: rows of `width` ids, or one start for all rows. */
export type PositionIds = { readonly width: number } | "start";

/** Defines `get_position_id(batch, token)`. */
export function createPositionIdsModule(ids: PositionIds, batch: number, tokens: number): ShaderModule {
  // (batch stride, token stride, step): a start is the one id, plus the token.
  const strides = ids === "start" ? [0, 0, 1, 0] : [ids.width, 1, 0, 0];
  return {
    imports: [
      bindInput("positionIds", "i32", 4 * ((batch - 1) * strides[0] + (tokens - 1) * strides[1] + 1)),
    ],
    uniforms: { vec4u: { id_strides: strides } },
    source: /* wgsl */ `
      fn get_position_id(batch: u32, token: u32) -> i32 {
        return positionIds[batch * u.id_strides.x + token * u.id_strides.y] + i32(token * u.id_strides.z);
      }`,
  };
}
