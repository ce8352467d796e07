import type { DeviceProfile } from "../core/profile.js";
import { createWorkgroupReduction } from "../core/reduce.js";
import type { ShaderModule } from "../core/shader-module.js";
import { orderedKeys } from "../select/keys.js";
import { radixSelect } from "../select/radix.js";
import { scores } from "./scores.js";
import { samplingState } from "./state.js";

// What the single workgroup that follows a scan does with its tiles.

/** `workgroup_argmax(thread_best, local_index)`: the highest score of any thread, the lower id on a tie. */
export function createArgmaxModule(profile: DeviceProfile): ShaderModule<never> {
  return {
    imports: [
      samplingState,
      scores,
      createWorkgroupReduction(profile, "max"),
      createWorkgroupReduction(profile, "min", "u32"),
    ],
    source: /* wgsl */ `
      struct ScoredToken { value: f32, id: u32 }
      const NO_TOKEN = ScoredToken(BANNED, NO_ID);

      fn is_greater(a: ScoredToken, b: ScoredToken) -> bool {
        return a.value > b.value || (a.value == b.value && a.id < b.id);
      }

      fn workgroup_argmax(thread_best: ScoredToken, local_index: u32) -> ScoredToken {
        let value = workgroup_max_f32(thread_best.value, local_index);
        return ScoredToken(value, workgroup_min_u32(select(NO_ID, thread_best.id, thread_best.value == value), local_index));
      }`,
  };
}

/** Lists the few ids that can matter, and finds thresholds among them. Takes `tiles`, `scores` and `candidates`. */
export function createCandidateListModule(profile: DeviceProfile): ShaderModule<never> {
  return {
    imports: [
      scores,
      orderedKeys,
      radixSelect,
      createWorkgroupReduction(profile, "max"),
      createWorkgroupReduction(profile, "sum"),
    ],
    source: /* wgsl */ `
      // Masses are summed as integers, so that the order of the list cannot change a result.
      const TOTAL_MASS = 0x1p31f;
      const TILE_COUNT = 0u;
      const CANDIDATE_COUNT = 1u;
      const CANDIDATE_MASS = 2u;

      var<workgroup> candidate_count: atomic<u32>;
      var<private> max_score: f32;
      var<private> mass: f32;
      var<private> select_mode: u32;

      fn compute_max_and_mass(local_index: u32) {
        var thread_max = BANNED;
        for (var t = local_index; t < u.tile_count; t += WORKGROUP_SIZE) {
          thread_max = max(thread_max, tiles[t].max_score);
        }
        max_score = workgroup_max_f32(thread_max, local_index);
        var sum = 0f;
        for (var t = local_index; t < u.tile_count; t += WORKGROUP_SIZE) {
          sum += tiles[t].mass * relative_mass(tiles[t].max_score, max_score, u.temperature);
        }
        mass = workgroup_sum_f32(sum, local_index);
      }

      fn get_fixed_point_mass(score: f32) -> u32 {
        return u32(round(relative_mass(score, max_score, u.temperature) / mass * TOTAL_MASS));
      }

      fn candidate_key(i: u32) -> u32 {
        if (select_mode == TILE_COUNT) { return ordered_key(tiles[i].max_score); }
        return ordered_key(scores[candidates[i]]);
      }

      fn candidate_weight(i: u32) -> u32 {
        if (select_mode == CANDIDATE_MASS) { return get_fixed_point_mass(scores[candidates[i]]); }
        return 1u;
      }

      // At least k scores reach the k-th highest of the tiles' maxima, and seldom many more.
      fn get_top_k_lower_bound(k: u32, local_index: u32) -> u32 {
        select_mode = TILE_COUNT;
        return radix_select(0u, u.tile_count, k, local_index).key;
      }

      // Lists the ids whose key is at least min_key, in no fixed order, and returns their count.
      fn list_candidates(min_key: u32, local_index: u32) -> u32 {
        let floor_key = max(min_key, ordered_key(BANNED) + 1u);
        for (var t = local_index; t < u.tile_count; t += WORKGROUP_SIZE) {
          if (ordered_key(tiles[t].max_score) < floor_key) { continue; }
          for (var id = t; id < u.vocab_size; id += u.tile_count) {
            if (ordered_key(scores[id]) >= floor_key) { candidates[atomicAdd(&candidate_count, 1u)] = id; }
          }
        }
        storageBarrier();
        workgroupBarrier();
        return atomicLoad(&candidate_count);
      }`,
  };
}
