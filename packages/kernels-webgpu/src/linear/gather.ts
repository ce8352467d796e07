import { checkOptionNames, type Schema } from "../core/arguments.js";
import { KernelError, requireCounts } from "../core/error.js";
import { sliceOperand } from "../core/floats.js";
import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import { ceilDiv } from "../core/math.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Program } from "../core/program.js";
import type { ShaderModule } from "../core/shader-module.js";
import { createWeightModule } from "./decode.js";
import { getValuesPerWord } from "./format.js";
import type { WeightLayout, WeightOperand } from "./layout.js";

export interface GatherRowsOptions {
  readonly weight: WeightLayout;
  /** The length of `indices`. */
  readonly count: number;
}

const GATHER_ROWS_OPTIONS: Schema<GatherRowsOptions> = { weight: true, count: true };

export type GatherRowsOperand = "indices" | "y" | WeightOperand;

/**
 * y[i] = W[indices[i]], as f32, from the same buffers that `linear` reads. Indices are i32; a negative one counts
 * from the end, and one out of range gives zeros.
 */
export function gatherRows(_profile: DeviceProfile, options: GatherRowsOptions): Program<GatherRowsOperand> {
  checkOptionNames("gather-rows", options, GATHER_ROWS_OPTIONS);
  const { weight, count } = options;
  const { rows, columns, format } = weight;
  requireCounts("gather-rows", { count });
  if (weight.gated) throw new KernelError("unsupported-option", "gather-rows: the weight must not be gated.");
  const workgroupSize = 64;
  const dense = "return levels(words, slot).x;";
  const quantized = /* wgsl */ `
    let block = load_block(vec4u(row), column);
    return levels(words, slot, block.zeros).x * block.scales.x;`;
  const gather: ShaderModule<GatherRowsOperand> = {
    read: { indices: ["i32", sliceOperand("indices", count)] },
    write: { y: ["f32", sliceOperand("y", count * columns)] },
    uniforms: { u32: { row_count: rows, column_count: columns, index_count: count } },
    constants: { WORKGROUP_SIZE: workgroupSize, PER_WORD: getValuesPerWord(format) },
    imports: [flatGroup],
    source: /* wgsl */ `
      fn load_weight(row: u32, column: u32) -> f32 {
        let words = load_word(vec4u(row), column / PER_WORD);
        let slot = column % PER_WORD;
        ${format.kind === "dense" ? dense : quantized}
      }
      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
              @builtin(local_invocation_index) local_index: u32) {
        let group = flat_group(id, count);
        let groups_per_row = (u.column_count + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;
        let i = group / groups_per_row;
        let column = group % groups_per_row * WORKGROUP_SIZE + local_index;
        if (i >= u.index_count || column >= u.column_count) { return; }
        let row = u32(indices[i]) + select(0u, u.row_count, indices[i] < 0);
        if (row - u.first < u.count) {
          y[i * u.column_count + column] = load_weight(row - u.first, column);
        } else if (row >= u.row_count) {
          y[i * u.column_count + column] = 0.0;
        }
      }`,
  };
  const launches = weight.shards.map((shard) =>
    createLaunch<GatherRowsOperand>("gather-rows", count * ceilDiv(columns, workgroupSize), {
      imports: [createWeightModule(weight, shard), gather],
      uniforms: { u32: { first: shard.first, count: shard.count } },
    }),
  );
  return { launches, scratchBytes: 0 };
}
