import type { ShaderModule } from "../core/shader-module.js";
import { radixSelect } from "./radix.js";
import { createWorkgroupScan } from "./scan.js";

// Both modules work on `top_k`, an array of vec2u(key, id) that the kernel declares in workgroup or storage
// memory. A whole workgroup calls them, with uniform arguments.

/**
 * Defines `collect_top_k(start, end, k, base, local_index)`, which copies the highest min(k, end − start) candidates to
 * `top_k[base..]` in their original order. Among equal keys the earliest are selected.
 *
 * The kernel defines `candidate_key(i) -> u32` and `candidate_id(i) -> u32`.
 */
export const collectTopK: ShaderModule<never> = {
  imports: [radixSelect, createWorkgroupScan("vec2u")],
  source: /* wgsl */ `
    fn candidate_weight(i: u32) -> u32 { return 1u; }

    fn collect_top_k(start: u32, end: u32, k: u32, base: u32, local_index: u32) {
      if (end - start <= k) {
        for (var i = start + local_index; i < end; i += WORKGROUP_SIZE) {
          top_k[base + i - start] = vec2u(candidate_key(i), candidate_id(i));
        }
        return;
      }
      let threshold = radix_select(start, end, k, local_index);
      let ties = k - threshold.above;

      // Each thread takes one run of candidates, so that a single scan gives every output index.
      let run = (end - start + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;
      let first = start + local_index * run;
      let last = min(first + run, end);
      var thread_counts = vec2u(); // Keys above the threshold, and keys equal to it.
      for (var i = first; i < last; i++) {
        let key = candidate_key(i);
        thread_counts += vec2u(u32(key > threshold.key), u32(key == threshold.key));
      }
      var prefix = workgroup_scan_vec2u(thread_counts, local_index).prefix_sum;
      for (var i = first; i < last; i++) {
        let key = candidate_key(i);
        if (key > threshold.key || (key == threshold.key && prefix.y < ties)) {
          top_k[base + prefix.x + min(prefix.y, ties)] = vec2u(key, candidate_id(i));
        }
        prefix += vec2u(u32(key > threshold.key), u32(key == threshold.key));
      }
    }`,
};

/**
 * Defines `sort_top_k(base, count, local_index) -> u32`: a stable sort of `count` top-k entries, greatest key first. It
 * needs 2·count elements from `base`, and returns where the result starts.
 *
 * A merge sort: an element's output index is its index in its run plus its rank in the other, by binary search.
 */
export function createTopKSort(memory: "workgroup" | "storage"): ShaderModule<never> {
  return {
    source: /* wgsl */ `
      fn sort_top_k(base: u32, count: u32, local_index: u32) -> u32 {
        var source = base;
        var destination = base + count;
        ${memory}Barrier();
        for (var run = 1u; run < count; run *= 2u) {
          for (var i = local_index; i < count; i += WORKGROUP_SIZE) {
            let entry = top_k[source + i];
            let run_start = i & ~(run - 1u);
            let other_start = run_start ^ run;
            var rank = 0u;
            for (var stride = run; stride > 0u; stride /= 2u) {
              let probe = rank + stride - 1u;
              let key = top_k[source + min(other_start + probe, count - 1u)].x;
              let precedes = key > entry.x || (key == entry.x && other_start < run_start);
              rank += select(0u, stride, precedes && probe < run && other_start + probe < count);
            }
            top_k[destination + min(run_start, other_start) + i - run_start + rank] = entry;
          }
          ${memory}Barrier();
          let sorted = destination;
          destination = source;
          source = sorted;
        }
        return source;
      }`,
  };
}
