import { activations } from "../core/activations.js";
import { checkOptionNames, type Schema } from "../core/arguments.js";
import { bindColumns, COLUMN_RANGE, type ColumnRange } from "../core/columns.js";
import { requireCounts } from "../core/error.js";
import { sliceOperand } from "../core/floats.js";
import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Launch, Program, Slice } from "../core/program.js";
import { createWorkgroupReduction } from "../core/reduce.js";
import type { ShaderModule } from "../core/shader-module.js";
import { chooseWorkgroupSize } from "./norm.js";

/** The settings of a gated RMS norm that do not depend on the shape. */
export interface GatedNorm {
  readonly epsilon: number;
  /** Of the gate. @default "silu" */
  readonly activation?: "silu" | "sigmoid";
  /** Set if `gate` is part of a wider operand. */
  readonly gateColumns?: ColumnRange;
}

export interface GatedRmsNormOptions extends GatedNorm {
  readonly rowCount: number;
  /** The groups of a row, each of which is normalized by itself. */
  readonly headCount: number;
  readonly headSize: number;
}

export const GATED_NORM: Schema<GatedNorm> = {
  epsilon: true,
  activation: { silu: true, sigmoid: true },
  gateColumns: COLUMN_RANGE,
};

export const GATED_RMS_NORM_OPTIONS: Schema<GatedRmsNormOptions> = {
  ...GATED_NORM,
  rowCount: true,
  headCount: true,
  headSize: true,
};

export type GatedRmsNormOperand = "x" | "gamma" | "gate" | "y";

/**
 * y = x / sqrt(mean(x²) + epsilon) · gamma · activation(gate), with the mean over each head. `x`, `gate` and `y` are
 * [rowCount, headCount · headSize], and `gamma` is [headSize]. All are f32.
 */
export function gatedRmsNorm(
  profile: DeviceProfile,
  options: GatedRmsNormOptions,
): Program<GatedRmsNormOperand> {
  checkOptionNames("gated-rms-norm", options, GATED_RMS_NORM_OPTIONS);
  const { rowCount, headCount, headSize } = options;
  requireCounts("gated-rms-norm", { rowCount, headCount, headSize });
  const x = sliceOperand("x", rowCount * headCount * headSize);
  return { launches: [createGatedNormLaunch(profile, options, x)], scratchBytes: 0 };
}

/** One workgroup for each head of each row of `x`. */
export function createGatedNormLaunch<Operand extends string>(
  profile: DeviceProfile,
  options: GatedRmsNormOptions,
  x: Slice<Operand>,
): Launch<Operand | "gamma" | "gate" | "y"> {
  const { rowCount, headCount, headSize } = options;
  const count = rowCount * headCount;
  return createLaunch<Operand | "gamma" | "gate" | "y">("gated-rms-norm", count, {
    imports: [flatGroup, createWorkgroupReduction(profile, "sum"), createGatedNormModule(options)],
    read: { x: ["f32", x] },
    write: { y: ["f32", sliceOperand("y", count * headSize)] },
    uniforms: { u32: { count, head_count: headCount } },
    constants: { WORKGROUP_SIZE: chooseWorkgroupSize(profile, headSize) },
    source: /* wgsl */ `
      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
              @builtin(local_invocation_index) local_index: u32) {
        let group = flat_group(id, count);
        if (group >= u.count) { return; }
        let start = group * u.norm_width;
        var partial_sum = 0f;
        for (var i = local_index; i < u.norm_width; i += WORKGROUP_SIZE) { partial_sum += x[start + i] * x[start + i]; }
        let sum_squares = workgroup_sum_f32(partial_sum, local_index);
        for (var i = local_index; i < u.norm_width; i += WORKGROUP_SIZE) {
          y[start + i] = apply_gated_norm(x[start + i], sum_squares, group / u.head_count, group % u.head_count, i);
        }
      }`,
  });
}

/** Defines `apply_gated_norm(value, sum_squares, row, head, channel)`. */
export function createGatedNormModule(options: GatedRmsNormOptions): ShaderModule<"gamma" | "gate"> {
  const { rowCount, headCount, headSize, epsilon, activation, gateColumns } = options;
  return {
    imports: [activations, bindColumns("gate", [rowCount, headCount * headSize], gateColumns)],
    read: { gamma: ["f32", sliceOperand("gamma", headSize)] },
    uniforms: { u32: { norm_width: headSize }, f32: { norm_epsilon: epsilon } },
    source: /* wgsl */ `
      fn apply_gated_norm(x: f32, sum_squares: f32, row: u32, head: u32, channel: u32) -> f32 {
        let z = load_gate(row, head * u.norm_width + channel);
        let inverse_rms = inverseSqrt(sum_squares / f32(u.norm_width) + u.norm_epsilon);
        return x * inverse_rms * gamma[channel] * ${activation === "sigmoid" ? "sigmoid(z)" : "z * sigmoid(z)"};
      }`,
  };
}
