import { checkOptionNames } from "../core/arguments.js";
import { KernelError, requireCounts } from "../core/error.js";
import { sliceOperand } from "../core/floats.js";
import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Program } from "../core/program.js";
import { createWorkgroupReduction } from "../core/reduce.js";
import type { ReductionShape } from "../tensor/reduction.js";
import { chooseWorkgroupSize } from "./norm.js";

export interface LpNormOptions extends ReductionShape {
  readonly p: 1 | 2;
}

/** y = x / ‖x‖ₚ along the middle axis of [outer, length, inner], and 0 where the norm is 0. Both are f32. */
export function lpNorm(profile: DeviceProfile, options: LpNormOptions): Program<"x" | "y"> {
  checkOptionNames("lp-norm", options, { outer: true, length: true, inner: true, p: true });
  const { outer, length, inner, p } = options;
  requireCounts("lp-norm", { outer, length, inner });
  if (p !== 1 && p !== 2) throw new KernelError("invalid-argument", `lp-norm: p must be 1 or 2, got ${p}.`);
  const count = outer * inner;
  const launch = createLaunch<"x" | "y">("lp-norm", count, {
    imports: [flatGroup, createWorkgroupReduction(profile, "sum")],
    read: { x: ["f32", sliceOperand("x", count * length)] },
    write: { y: ["f32", sliceOperand("y", count * length)] },
    uniforms: { u32: { count, length, inner, p } },
    constants: { WORKGROUP_SIZE: chooseWorkgroupSize(profile, length) },
    source: /* wgsl */ `
      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
              @builtin(local_invocation_index) local_index: u32) {
        let group = flat_group(id, count);
        if (group >= u.count) { return; }
        let start = group / u.inner * u.length * u.inner + group % u.inner;
        var partial_sum = 0f;
        for (var i = local_index; i < u.length; i += WORKGROUP_SIZE) {
          let magnitude = abs(x[start + i * u.inner]);
          partial_sum += select(magnitude, magnitude * magnitude, u.p == 2u);
        }
        let sum = workgroup_sum_f32(partial_sum, local_index);
        let norm = select(sum, sqrt(sum), u.p == 2u);
        for (var i = local_index; i < u.length; i += WORKGROUP_SIZE) {
          y[start + i * u.inner] = select(x[start + i * u.inner] / norm, 0f, sum == 0.0);
        }
      }`,
  });
  return { launches: [launch], scratchBytes: 0 };
}
