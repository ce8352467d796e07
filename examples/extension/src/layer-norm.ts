import { elementCount } from "@longspan/ir";
import {
  createLaunch,
  createWorkgroupReduction,
  type DeviceProfile,
  flatGroup,
  type Program,
} from "@longspan/kernels-webgpu";
import { defineOperator } from "@longspan/runtime";

const DEFAULT_EPSILON = 1e-5;

/** y = (x − mean(x)) / √(variance(x) + epsilon) over the last axis, with no scale and no bias. */
export const nonParametricLayerNorm = defineOperator({
  domain: "com.example",
  opType: "NonParametricLayerNorm",
  inputs: ["x"],
  attributes: { epsilon: "float" },
  infer(context) {
    context.requireFloatType(["x"]);
    context.requireMinRank("x", 1);
    context.readNonNegative("epsilon", DEFAULT_EPSILON);
    return [context.getType("x")];
  },
  lower(context) {
    const x = context.input("x");
    const program = context.program(createLayerNormProgram, {
      rowCount: elementCount(x.shape.slice(0, -1)),
      width: x.shape[x.shape.length - 1],
      epsilon: context.node.float("epsilon", DEFAULT_EPSILON),
    });
    context.emit(program, { x, y: context.output() });
  },
});

/** x, y: [rowCount, width] of f32. One workgroup normalizes one row. */
function createLayerNormProgram(
  profile: DeviceProfile,
  { rowCount, width, epsilon }: { rowCount: number; width: number; epsilon: number },
): Program<"x" | "y"> {
  const launch = createLaunch<"x" | "y">("non-parametric-layer-norm", rowCount, {
    imports: [flatGroup, createWorkgroupReduction(profile, "sum")],
    read: { x: ["f32", "x"] },
    write: { y: ["f32", "y"] },
    uniforms: { u32: { row_count: rowCount, width }, f32: { epsilon } },
    constants: { WORKGROUP_SIZE: 64 },
    source: /* wgsl */ `
      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(
        @builtin(workgroup_id) workgroup_id: vec3u,
        @builtin(num_workgroups) workgroup_count: vec3u,
        @builtin(local_invocation_index) local_index: u32,
      ) {
        let row = flat_group(workgroup_id, workgroup_count);
        if (row >= u.row_count) { return; }
        let start = row * u.width;

        var sum = 0f;
        for (var i = local_index; i < u.width; i += WORKGROUP_SIZE) { sum += x[start + i]; }
        let mean = workgroup_sum_f32(sum, local_index) / f32(u.width);

        var sum_squares = 0f;
        for (var i = local_index; i < u.width; i += WORKGROUP_SIZE) {
          let centered = x[start + i] - mean;
          sum_squares += centered * centered;
        }
        let inv_std = inverseSqrt(workgroup_sum_f32(sum_squares, local_index) / f32(u.width) + u.epsilon);

        for (var i = local_index; i < u.width; i += WORKGROUP_SIZE) { y[start + i] = (x[start + i] - mean) * inv_std; }
      }`,
  });
  return { launches: [launch], scratchBytes: 0 };
}
