import { checkOptionNames, type Schema } from "../core/arguments.js";
import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Program } from "../core/program.js";
import { createWorkgroupReduction } from "../core/reduce.js";
import type { ShaderModule } from "../core/shader-module.js";
import { countElementWorkgroups, forEachElement, WORD_TYPES, type WordType } from "./grid.js";

/** A tensor seen as [outer, length, inner]. The kernels here process each 1-D slice along its middle axis. */
export interface ReductionShape {
  outer: number;
  length: number;
  inner: number;
}

export type Reduction = "sum" | "mean" | "max" | "min";

const SHAPE_OPTIONS: Schema<ReductionShape> = { outer: true, length: true, inner: true };

const elementIndex: ShaderModule<never> = {
  source: /* wgsl */ `
    fn get_element_index(slice: u32, j: u32) -> u32 {
      return (slice / u.inner * u.length + j) * u.inner + slice % u.inner;
    }`,
};

/** An entry point that gives each slice a workgroup, whose threads all call `process_slice(slice, local_index)`. */
const forEachSlice: ShaderModule<never> = {
  imports: [flatGroup, elementIndex],
  source: /* wgsl */ `
    @compute @workgroup_size(WORKGROUP_SIZE)
    fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) groups: vec3u,
            @builtin(local_invocation_index) local_index: u32) {
      let slice = flat_group(id, groups);
      if (slice < u.count) { process_slice(slice, local_index); }
    }`,
};

/** y[outer, inner] = the reduction of x[outer, :, inner]. `length` is at least 1. */
export function reduce(
  profile: DeviceProfile,
  options: ReductionShape & { reduction: Reduction; type: WordType },
): Program<"x" | "y"> {
  const schema: Schema<typeof options> = {
    ...SHAPE_OPTIONS,
    type: WORD_TYPES,
    reduction: { sum: true, mean: true, max: true, min: true },
  };
  checkOptionNames("reduce", options, schema);
  const { reduction, type } = options;
  const operation = reduction === "mean" ? "sum" : reduction;
  const total = `workgroup_${operation}_${type}`;
  return createReductionProgram(`reduce-${reduction}`, options.outer * options.inner, options, {
    constants: {
      WORKGROUP_SIZE: chooseWorkgroupSize(options),
      IS_SUM: operation === "sum",
      IS_MEAN: reduction === "mean",
    },
    imports: [forEachSlice, createWorkgroupReduction(profile, operation, type)],
    source: /* wgsl */ `
        fn process_slice(slice: u32, local_index: u32) {
          var partial_result = select(x[get_element_index(slice, 0u)], 0, IS_SUM);
          for (var j = local_index; j < u.length; j += WORKGROUP_SIZE) {
            partial_result = ${total}_pair(partial_result, x[get_element_index(slice, j)]);
          }
          let result = ${total}(partial_result, local_index);
          if (local_index == 0u) { y[slice] = result / select(1, ${type}(u.length), IS_MEAN); }
        }`,
  });
}

/** y = exp(x − max) / Σ exp(x − max), along each slice. */
export function softmax(profile: DeviceProfile, shape: ReductionShape): Program<"x" | "y"> {
  checkOptionNames("softmax", shape, SHAPE_OPTIONS);
  return createReductionProgram(
    "softmax",
    shape.outer * shape.inner,
    { ...shape, type: "f32" },
    {
      constants: { WORKGROUP_SIZE: chooseWorkgroupSize(shape) },
      imports: [
        forEachSlice,
        createWorkgroupReduction(profile, "max"),
        createWorkgroupReduction(profile, "sum"),
      ],
      source: /* wgsl */ `
        fn process_slice(slice: u32, local_index: u32) {
          var row_max = x[get_element_index(slice, 0u)];
          for (var j = local_index; j < u.length; j += WORKGROUP_SIZE) {
            row_max = max(row_max, x[get_element_index(slice, j)]);
          }
          row_max = workgroup_max_f32(row_max, local_index);
          var sum = 0.0;
          for (var j = local_index; j < u.length; j += WORKGROUP_SIZE) {
            sum += exp(x[get_element_index(slice, j)] - row_max);
          }
          sum = workgroup_sum_f32(sum, local_index);
          for (var j = local_index; j < u.length; j += WORKGROUP_SIZE) {
            y[get_element_index(slice, j)] = exp(x[get_element_index(slice, j)] - row_max) / sum;
          }
        }`,
    },
  );
}

/** y[j] = x[0] + … + x[j], along each slice. `exclusive` omits x[j], and `reverse` sums from the slice's end. */
export function cumulativeSum(
  options: ReductionShape & { type: WordType; exclusive?: boolean; reverse?: boolean },
): Program<"x" | "y"> {
  const schema: Schema<typeof options> = {
    ...SHAPE_OPTIONS,
    type: WORD_TYPES,
    exclusive: true,
    reverse: true,
  };
  checkOptionNames("cumulative-sum", options, schema);
  return createReductionProgram(
    "cumulative-sum",
    countElementWorkgroups(options.outer * options.inner),
    options,
    {
      constants: { EXCLUSIVE: Boolean(options.exclusive), REVERSE: Boolean(options.reverse) },
      imports: [forEachElement, elementIndex],
      source: /* wgsl */ `
        fn each(slice: u32) {
          var sum = ${options.type}(0);
          for (var j = 0u; j < u.length; j++) {
            let address = get_element_index(slice, select(j, u.length - 1u - j, REVERSE));
            y[address] = select(sum + x[address], sum, EXCLUSIVE);
            sum += x[address];
          }
        }`,
    },
  );
}

function chooseWorkgroupSize({ length }: ReductionShape): number {
  return length > 2048 ? 256 : 32;
}

function createReductionProgram(
  name: string,
  workgroups: number,
  { outer, length, inner, type }: ReductionShape & { type: WordType },
  main: ShaderModule<never>,
): Program<"x" | "y"> {
  const launch = createLaunch<"x" | "y">(name, workgroups, {
    imports: [main],
    read: { x: [type, "x"] },
    write: { y: [type, "y"] },
    uniforms: { u32: { count: outer * inner, length, inner } },
  });
  return { launches: [launch], scratchBytes: 0 };
}
