import type { ShaderModule } from "../core/shader-module.js";
import { createWorkgroupScan } from "./scan.js";

/**
 * Defines `radix_select(start, end, target_weight, local_index) -> Threshold`, run by a whole workgroup of
 * `WORKGROUP_SIZE` ≤ 256 in uniform control flow. Over the candidates start..end−1, `.key` is the greatest key such
 * that those at or above it have a total weight of at least `target_weight` (or 0 if the total of all is lower), and
 * `.above` is the weight of those above it.
 *
 * The kernel defines `candidate_key(i) -> u32` and `candidate_weight(i) -> u32`. Weights of 1 find the k-th
 * greatest key; fixed-point probabilities find a nucleus. Their sum must fit 32 bits.
 *
 * Each of four passes makes a histogram of the next byte of the keys that match the bytes found so far.
 */
export const radixSelect: ShaderModule<never> = {
  imports: [createWorkgroupScan("u32")],
  source: /* wgsl */ `
    struct Threshold { key: u32, above: u32 }
    var<workgroup> radix_bins: array<atomic<u32>, 256>;
    var<workgroup> radix_found: Threshold;

    // Extends the threshold by the byte whose bin reaches the target weight, and empties the bins.
    fn radix_choose_bin(known: Threshold, shift: u32, target_weight: u32, local_index: u32) -> Threshold {
      const BINS = 256u / WORKGROUP_SIZE;
      let last_bin = 255u - local_index * BINS;
      var weight = 0u;
      for (var i = 0u; i < BINS; i++) { weight += atomicLoad(&radix_bins[last_bin - i]); }
      var above = known.above + workgroup_scan_u32(weight, local_index).prefix_sum;
      for (var i = 0u; i < BINS; i++) {
        let bin = last_bin - i;
        let inclusive_sum = above + atomicLoad(&radix_bins[bin]);
        atomicStore(&radix_bins[bin], 0u);
        if (above < target_weight && (inclusive_sum >= target_weight || bin == 0u)) {
          radix_found = Threshold(known.key | (bin << shift), above);
        }
        above = inclusive_sum;
      }
      return workgroupUniformLoad(&radix_found);
    }

    fn radix_select(start: u32, end: u32, target_weight: u32, local_index: u32) -> Threshold {
      var found = Threshold();
      for (var byte = 0u; byte < 4u; byte++) {
        let shift = 24u - 8u * byte;
        let known_bits = ~(0xffffffffu >> (8u * byte));
        for (var i = start + local_index; i < end; i += WORKGROUP_SIZE) {
          let key = candidate_key(i);
          if ((key & known_bits) == found.key) {
            atomicAdd(&radix_bins[(key >> shift) & 255u], candidate_weight(i));
          }
        }
        workgroupBarrier();
        found = radix_choose_bin(found, shift, max(target_weight, 1u), local_index);
      }
      return found;
    }`,
};
