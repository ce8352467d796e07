import type { ShaderModule } from "../core/shader-module.js";

/**
 * Defines `workgroup_scan_TYPE(value, local_index)`, whose `.prefix_sum` sums the lower threads and `.total` all of
 * them. The workgroup is one-dimensional, of the constant `WORKGROUP_SIZE`, a power of two. Call it in uniform control
 * flow.
 */
export function createWorkgroupScan(type: "u32" | "vec2u" | "f32"): ShaderModule<never> {
  const name = `workgroup_scan_${type}`;
  // Two levels, of threads in a run and of runs, take three barriers whatever the size.
  return {
    source: /* wgsl */ `
      struct Scan_${type} { prefix_sum: ${type}, total: ${type} }
      const ${name}_RUN = min(WORKGROUP_SIZE, 16u);
      var<workgroup> ${name}_values: array<${type}, WORKGROUP_SIZE>;
      var<workgroup> ${name}_runs: array<${type}, WORKGROUP_SIZE / ${name}_RUN>;

      fn ${name}(value: ${type}, local_index: u32) -> Scan_${type} {
        const RUN = ${name}_RUN;
        ${name}_values[local_index] = value;
        workgroupBarrier();
        var scan = Scan_${type}();
        for (var i = local_index - local_index % RUN; i < local_index; i++) { scan.prefix_sum += ${name}_values[i]; }
        if (local_index % RUN == RUN - 1u) { ${name}_runs[local_index / RUN] = scan.prefix_sum + value; }
        workgroupBarrier();
        for (var run = 0u; run < WORKGROUP_SIZE / RUN; run++) {
          if (run == local_index / RUN) { scan.prefix_sum += scan.total; }
          scan.total += ${name}_runs[run];
        }
        workgroupBarrier();
        return scan;
      }`,
  };
}
