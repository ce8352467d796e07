import type { Schema } from "../core/arguments.js";
import { flatGroup } from "../core/grid.js";
import { ceilDiv } from "../core/math.js";
import type { ShaderModule } from "../core/shader-module.js";

/** The general tensor kernels hold every value in 32 bits. Booleans are 0 or 1. */
export type WordType = "f32" | "i32";

export const WORD_TYPES: Schema<WordType> = { f32: true, i32: true };

const WORKGROUP_SIZE = 128;

/** An entry point that calls the kernel's `each(i)` once for every `i` below `u.count`. */
export const forEachElement: ShaderModule<never> = {
  imports: [flatGroup],
  source: /* wgsl */ `
    @compute @workgroup_size(${WORKGROUP_SIZE})
    fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) groups: vec3u,
            @builtin(local_invocation_index) local_index: u32) {
      let i = flat_group(id, groups) * ${WORKGROUP_SIZE}u + local_index;
      if (i < u.count) { each(i); }
    }`,
};

/** The workgroups that {@link forEachElement} needs for `count` elements. */
export function countElementWorkgroups(count: number): number {
  return ceilDiv(count, WORKGROUP_SIZE);
}
