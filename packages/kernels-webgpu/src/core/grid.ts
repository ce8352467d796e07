import { KernelError } from "./error.js";
import { ceilDiv } from "./math.js";
import type { Launch } from "./program.js";
import type { ShaderModule } from "./shader-module.js";

/** A grid of workgroups. A single count may exceed 65535: it is folded into x and y, which {@link flatGroup} undoes. */
export type WorkgroupCount = number | readonly [x: number, y?: number, z?: number];

const MAX_WORKGROUPS_PER_DIMENSION = 65535;

/** Defines `flat_group(workgroup_id, num_workgroups)`. The last few indices may exceed the requested count. */
export const flatGroup: ShaderModule<never> = {
  source: "fn flat_group(id: vec3u, count: vec3u) -> u32 { return id.y * count.x + id.x; }",
};

export function createGrid(kernelName: string, count: WorkgroupCount): Launch["workgroups"] {
  if (typeof count === "number") {
    const rowCount = Math.max(1, ceilDiv(count, MAX_WORKGROUPS_PER_DIMENSION));
    return createGrid(kernelName, [ceilDiv(count, rowCount), rowCount]);
  }
  const [x, y = 1, z = 1] = count;
  if (Math.max(x, y, z) > MAX_WORKGROUPS_PER_DIMENSION) {
    throw new KernelError(
      "limit-exceeded",
      `${kernelName}: ${x}×${y}×${z} workgroups exceed the limit of ${MAX_WORKGROUPS_PER_DIMENSION} per dimension.`,
    );
  }
  return [x, y, z];
}
