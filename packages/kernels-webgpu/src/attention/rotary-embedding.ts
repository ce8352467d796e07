import { checkOptionNames, type Schema } from "../core/arguments.js";
import { requireCounts } from "../core/error.js";
import { createFloatElement, FLOAT_TYPES, type FloatType, getFloatBytes } from "../core/floats.js";
import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import { ceilDiv } from "../core/math.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Program } from "../core/program.js";
import { bindInput, type ShaderModule } from "../core/shader-module.js";
import { checkArgument } from "./cached-attention.js";
import type { HeadLayout } from "./head-tensor.js";
import { HEAD_LAYOUTS } from "./head-tensor.js";
import {
  createPositionIdsModule,
  createRotationModule,
  ROTATION_OPTIONS,
  type Rotation,
} from "./rotation.js";

export interface RotaryEmbeddingOptions {
  readonly batch: number;
  readonly tokens: number;
  readonly heads: number;
  /** Even, unless `type` is f32. */
  readonly headSize: number;
  /** Of `x` and `y`. @default "f32" */
  readonly type?: FloatType;
  /** Of `x` and `y`. @default "BSNH" */
  readonly layout?: HeadLayout;
  /** Operands `cos` and `sin`. `channels` is even. */
  readonly rotary: Rotation;
  /**
   * The i32 operand `positionIds` holds one id per token, (batch, tokens), or the one `start` from which every batch
   * row counts. If omitted, the tables have a row for each token of each batch row.
   */
  readonly positionIds?: "per-token" | "start";
}

export type RotaryEmbeddingOperand = "x" | "cos" | "sin" | "positionIds" | "y";

export const ROTARY_EMBEDDING_OPTIONS: Schema<RotaryEmbeddingOptions> = {
  batch: true,
  tokens: true,
  heads: true,
  headSize: true,
  type: FLOAT_TYPES,
  layout: HEAD_LAYOUTS,
  rotary: ROTATION_OPTIONS,
  positionIds: { "per-token": true, start: true },
};

const OPERATOR = "rotaryEmbedding";
const WORKGROUP_SIZE = 64;

/** Rotates the heads of `x` into `y`, which must not overlap it. */
export function rotaryEmbedding(
  _profile: DeviceProfile,
  options: RotaryEmbeddingOptions,
): Program<RotaryEmbeddingOperand> {
  checkOptionNames(OPERATOR, options, ROTARY_EMBEDDING_OPTIONS);
  const { batch, tokens, heads, headSize, type = "f32", layout = "BSNH", rotary, positionIds } = options;
  const { channels, positions, offset = 0 } = rotary;
  requireCounts(OPERATOR, { batch, tokens, heads, headSize, channels, positions });
  checkArgument(
    OPERATOR,
    channels % 2 === 0 && offset >= 0 && offset + channels <= headSize,
    `rotary.channels (${channels}) must be even and, from rotary.offset (${offset}), fit headSize (${headSize})`,
  );
  checkArgument(
    OPERATOR,
    type === "f32" || headSize % 2 === 0,
    `${type} needs an even headSize, got ${headSize}`,
  );

  const width = headSize % 4 === 0 && channels % 8 === 0 && offset % 4 === 0 ? 4 : 1;
  // Two-byte floats cannot be stored one at a time.
  const storesPairs = width === 1 && type !== "f32";
  const storeWidth = storesPairs ? 2 : width;
  const count = batch * tokens * heads * headSize;
  const bytes = count * getFloatBytes(type);
  const ids = positionIds === "per-token" ? { width: tokens } : positionIds;
  const module: ShaderModule = {
    imports: [
      bindInput("x", createFloatElement(type, width), bytes),
      createRotationModule(rotary, width),
      ids && createPositionIdsModule(ids, batch, tokens),
      flatGroup,
    ],
    write: { y: [createFloatElement(type, storeWidth), { operand: "y", offset: 0, size: bytes }] },
    constants: { WORKGROUP_SIZE, HEAD_UNITS: headSize / width },
    uniforms: {
      u32: {
        item_count: count / storeWidth,
        token_count: tokens,
        head_count: heads,
        heads_per_token: layout === "BSNH" ? heads : 1,
      },
    },
    source: /* wgsl */ `
      fn load_rotated(i: u32) -> ${width === 4 ? "vec4f" : "f32"} {
        let unit = i % HEAD_UNITS;
        if (!is_rotated(unit)) { return load_x(i); }
        let token = i / HEAD_UNITS / u.heads_per_token % u.token_count;
        let batch = i / HEAD_UNITS / (u.head_count * u.token_count);
        let position = ${ids ? "get_position_id(batch, token)" : "i32(batch * u.token_count + token)"};
        return rotate(load_x(i), load_x(i - unit + get_paired_index(unit)), unit, position);
      }

      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
              @builtin(local_invocation_index) local_index: u32) {
        let i = flat_group(id, count) * WORKGROUP_SIZE + local_index;
        if (i < u.item_count) {
          store_y(i, ${storesPairs ? "vec2f(load_rotated(2u * i), load_rotated(2u * i + 1u))" : "load_rotated(i)"});
        }
      }`,
  };
  const launches = [createLaunch("rotary-embedding", ceilDiv(count / storeWidth, WORKGROUP_SIZE), module)];
  return { launches, scratchBytes: 0 } as Program<RotaryEmbeddingOperand>;
}
