import type { ShaderModule } from "../core/shader-module.js";

/** Defines `workgroup_uniform(value, local_index)`: thread 0's value, in a form that may guard a barrier. */
export const workgroupUniform: ShaderModule<never> = {
  source: /* wgsl */ `
    var<workgroup> workgroup_uniform_value: u32;
    fn workgroup_uniform(value: u32, local_index: u32) -> u32 {
      if (local_index == 0u) { workgroup_uniform_value = value; }
      return workgroupUniformLoad(&workgroup_uniform_value);
    }`,
};
