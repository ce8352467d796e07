import { checkOptionNames, type Schema } from "../core/arguments.js";
import { getTuning } from "../core/default-tuning.js";
import { requireCounts } from "../core/error.js";
import { createFloatElement, FLOAT_TYPES, type FloatType, sliceOperand } from "../core/floats.js";
import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Program } from "../core/program.js";
import { createWorkgroupReduction } from "../core/reduce.js";
import type { Binding } from "../core/shader-module.js";

export interface RmsNormOptions {
  readonly rows: number;
  readonly width: number;
  readonly epsilon: number;
  /**
   * The type of `gamma`, `bias` and `beta`, each [width]. The other operands are f32.
   * @default "f32"
   */
  readonly gammaType?: FloatType;
  /** Adds the operand `skip` [skip.rows, width] before the norm. It repeats if it has fewer rows than `x`. */
  readonly skip?: { readonly rows: number };
  /** Adds the operand `bias` before the norm. */
  readonly bias?: boolean;
  /** Writes x + skip + bias to the operand `sum`. */
  readonly sum?: boolean;
}

export interface LayerNormOptions extends RmsNormOptions {
  /** Adds the operand `beta` after the norm. */
  readonly beta?: boolean;
}

export const RMS_NORM_OPTIONS: Schema<RmsNormOptions> = {
  rows: true,
  width: true,
  epsilon: true,
  gammaType: FLOAT_TYPES,
  skip: { rows: true },
  bias: true,
  sum: true,
};

export const LAYER_NORM_OPTIONS: Schema<LayerNormOptions> = { ...RMS_NORM_OPTIONS, beta: true };

export type NormOperand = "x" | "gamma" | "skip" | "bias" | "beta" | "y" | "sum";

/** y = t / sqrt(mean(t²) + epsilon) · gamma, where t = x + skip + bias. x and y are [rows, width]. */
export function rmsNorm(profile: DeviceProfile, options: RmsNormOptions): Program<NormOperand> {
  checkOptionNames("rms-norm", options, RMS_NORM_OPTIONS);
  return createNormProgram("rms-norm", profile, options);
}

/** y = (t − mean(t)) / sqrt(variance(t) + epsilon) · gamma + beta, where t = x + skip + bias. */
export function layerNorm(profile: DeviceProfile, options: LayerNormOptions): Program<NormOperand> {
  checkOptionNames("layer-norm", options, LAYER_NORM_OPTIONS);
  return createNormProgram("layer-norm", profile, options);
}

function createNormProgram(
  name: "rms-norm" | "layer-norm",
  profile: DeviceProfile,
  options: LayerNormOptions,
): Program<NormOperand> {
  const { rows, width, epsilon, gammaType = "f32", skip, bias, beta, sum } = options;
  const skipRows = skip?.rows ?? 1;
  requireCounts(name, { rows, width, "skip.rows": skipRows });
  const vector = width % 4 === 0 ? 4 : 1;
  const activation = createFloatElement("f32", vector);
  const parameter = createFloatElement(gammaType, vector);
  const bindRows = (operand: NormOperand, rowCount: number): Binding<NormOperand> => [
    activation,
    sliceOperand(operand, rowCount * width),
  ];
  const bindParameter = (operand: NormOperand): Binding<NormOperand> => [
    parameter,
    sliceOperand(operand, width, gammaType),
  ];
  const launch = createLaunch<NormOperand>(name, rows, {
    read: {
      x: bindRows("x", rows),
      gamma: bindParameter("gamma"),
      skip: skip && bindRows("skip", skipRows),
      bias: bias ? bindParameter("bias") : undefined,
      beta: beta ? bindParameter("beta") : undefined,
    },
    write: { y: bindRows("y", rows), sum: sum ? bindRows("sum", rows) : undefined },
    uniforms: { u32: { row_count: rows, width, skip_rows: skipRows }, f32: { epsilon } },
    constants: {
      WORKGROUP_SIZE: chooseWorkgroupSize(profile, width / vector),
      VECTOR: vector,
      CENTER: name === "layer-norm",
    },
    imports: [flatGroup, createWorkgroupReduction(profile, "sum")],
    source: /* wgsl */ `
      alias Values = ${vector === 4 ? "vec4f" : "f32"};
      fn sum_components(values: Values) -> f32 { return ${vector === 4 ? "dot(values, vec4f(1.0))" : "values"}; }
      fn load_input(row: u32, i: u32) -> Values {
        let length = u.width / VECTOR;
        return load_x(row * length + i)
          ${skip ? "+ load_skip(row % u.skip_rows * length + i)" : ""} ${bias ? "+ load_bias(i)" : ""};
      }
      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
              @builtin(local_invocation_index) local_index: u32) {
        let row = flat_group(id, count);
        if (row >= u.row_count) { return; }
        let length = u.width / VECTOR;

        var mean = 0.0;
        if (CENTER) {
          var sums = Values();
          for (var i = local_index; i < length; i += WORKGROUP_SIZE) { sums += load_input(row, i); }
          mean = workgroup_sum_f32(sum_components(sums), local_index) / f32(u.width);
        }
        var squares = Values();
        for (var i = local_index; i < length; i += WORKGROUP_SIZE) {
          let centered = load_input(row, i) - mean;
          squares += centered * centered;
        }
        let scale = inverseSqrt(workgroup_sum_f32(sum_components(squares), local_index) / f32(u.width) + u.epsilon);

        for (var i = local_index; i < length; i += WORKGROUP_SIZE) {
          let values = load_input(row, i);
          ${sum ? "store_sum(row * length + i, values);" : ""}
          store_y(row * length + i, (values - mean) * scale * load_gamma(i) ${beta ? "+ load_beta(i)" : ""});
        }
      }`,
  });
  return { launches: [launch], scratchBytes: 0 };
}

export function chooseWorkgroupSize(profile: DeviceProfile, loadCount: number): number {
  return Math.min(
    getTuning(profile).maxNormWorkgroupSize,
    loadCount <= 128 ? 32 : profile.maxWorkgroupInvocations,
  );
}
