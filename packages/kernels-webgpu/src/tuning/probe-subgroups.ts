import { createLaunch } from "../core/launch.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Program } from "../core/program.js";
import { subgroups } from "../core/reduce.js";

const WORKGROUP_SIZE = 128;

/**
 * Kernels assume that a subgroup is a run of consecutive `local_invocation_index` values, of a size in the reported
 * range; WGSL promises neither. This writes 512 floats to `y`, which are the same with and without `profile.subgroups`
 * if that holds.
 */
export function probeSubgroups(profile: DeviceProfile): Program<"y"> {
  const { minSize = 0, maxSize = 0 } = profile.subgroups ?? {};
  const probe = /* wgsl */ `
    let size = subgroupAdd(1u);
    let checks = vec4<bool>(
      (size >= ${minSize}u) & (size <= ${maxSize}u),
      subgroupBroadcast(index, 0u) == index - index % size,
      subgroupShuffleXor(index, 1u) == (index ^ 1u),
      subgroupShuffleXor(index, size / 2u) == (index ^ (size / 2u)));`;
  const launch = createLaunch<"y">("probe-subgroups", 1, {
    write: { y: ["vec4f", { operand: "y", offset: 0, size: 16 * WORKGROUP_SIZE }] },
    imports: profile.subgroups ? [subgroups] : [],
    source: /* wgsl */ `
      @compute @workgroup_size(${WORKGROUP_SIZE})
      fn main(@builtin(local_invocation_index) index: u32) {
        ${profile.subgroups ? probe : "let checks = vec4<bool>(true);"}
        y[index] = vec4f(checks);
      }`,
  });
  return { launches: [launch], scratchBytes: 0 };
}
