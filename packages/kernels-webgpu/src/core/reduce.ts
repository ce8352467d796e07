import type { DeviceProfile } from "./profile.js";
import type { ShaderModule } from "./shader-module.js";

const REDUCTIONS = {
  sum: { combine: "a + b", subgroup: "subgroupAdd" },
  max: { combine: "max(a, b)", subgroup: "subgroupMax" },
  min: { combine: "min(a, b)", subgroup: "subgroupMin" },
};

export const subgroups: ShaderModule<never> = {
  directives: ["enable subgroups;", "diagnostic(off, subgroup_uniformity);"],
};

/**
 * Defines `workgroup_OPERATION_TYPE(value, local_index)`, which gives every thread the result. The kernel's workgroup
 * is one-dimensional, of the constant `WORKGROUP_SIZE`, a power of two. Call it in uniform control flow.
 */
export function createWorkgroupReduction(
  profile: DeviceProfile,
  operation: "sum" | "max" | "min",
  type: "f32" | "i32" | "u32" | "vec2f" | "vec4f" = "f32",
): ShaderModule<never> {
  const name = `workgroup_${operation}_${type}`;
  const { combine, subgroup } = REDUCTIONS[operation];
  const common = /* wgsl */ `
    var<workgroup> ${name}_partials: array<${type}, WORKGROUP_SIZE>;
    fn ${name}_pair(a: ${type}, b: ${type}) -> ${type} { return ${combine}; }`;
  const bySubgroups = /* wgsl */ `
    fn ${name}(value: ${type}, local_index: u32) -> ${type} {
      let size = subgroupAdd(1u);
      let partial_result = ${subgroup}(value);
      if (local_index % size == 0u) { ${name}_partials[local_index / size] = partial_result; }
      workgroupBarrier();
      var result = ${name}_partials[0];
      for (var i = 1u; i < WORKGROUP_SIZE / size; i++) { result = ${name}_pair(result, ${name}_partials[i]); }
      workgroupBarrier();
      return result;
    }`;
  const byTree = /* wgsl */ `
    fn ${name}(value: ${type}, local_index: u32) -> ${type} {
      ${name}_partials[local_index] = value;
      workgroupBarrier();
      for (var half = WORKGROUP_SIZE / 2u; half > 0u; half /= 2u) {
        if (local_index < half) {
          ${name}_partials[local_index] = ${name}_pair(${name}_partials[local_index], ${name}_partials[local_index + half]);
        }
        workgroupBarrier();
      }
      let result = ${name}_partials[0];
      workgroupBarrier();
      return result;
    }`;
  return profile.subgroups
    ? { imports: [subgroups], source: common + bySubgroups }
    : { source: common + byTree };
}
