import { getTuning } from "../core/default-tuning.js";
import { createLaunch } from "../core/launch.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Launch } from "../core/program.js";
import { createWorkgroupReduction } from "../core/reduce.js";
import type { ShaderModule } from "../core/shader-module.js";
import { bindCandidateList, bindScanResults, type SampleBuffers, type SampleOperand } from "./buffers.js";
import { gumbelNoise } from "./scores.js";
import { createArgmaxModule, createCandidateListModule } from "./workgroup.js";

// The kernels that end a step. Each is one workgroup, and reads only the tiles and the ids that can matter.

/**
 * `commit(thread_best, local_index)` writes the id with the highest perturbed score to `result` and appends it to
 * `history`.
 */
function createCommitModule(profile: DeviceProfile): ShaderModule<SampleOperand> {
  return {
    write: { history: ["u32", "history"] },
    imports: [createArgmaxModule(profile), createWorkgroupReduction(profile, "max", "u32")],
    source: /* wgsl */ `
      fn commit(thread_best: ScoredToken, local_index: u32) {
        var invalid = 0u;
        for (var t = local_index; t < u.tile_count; t += WORKGROUP_SIZE) { invalid |= tiles[t].invalid; }
        invalid = workgroup_max_u32(invalid, local_index);
        let best = workgroup_argmax(thread_best, local_index);
        storageBarrier(); // Every thread has read the history's length.
        if (local_index > 0u) { return; }

        let id = select(best.id, 0u, best.id == NO_ID); // The next step may be queued, so it needs a valid id.
        result[0] = id;
        result[1] = select(select(0u, NO_CANDIDATE, best.id == NO_ID), INVALID_LOGITS, invalid != 0u);
        let length = history[0] + 1u;
        history[0] = length;
        if (length < arrayLength(&history)) { history[length] = id; }
      }`,
  };
}

/** The argmax over the tiles' argmax results. */
export function createPickLaunch(profile: DeviceProfile, buffers: SampleBuffers): Launch<SampleOperand> {
  return createLaunch("sample-pick", 1, {
    constants: { WORKGROUP_SIZE: getTuning(profile).selectWorkgroupSize },
    imports: [bindScanResults(buffers), createCommitModule(profile)],
    source: /* wgsl */ `
      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(local_invocation_index) local_index: u32) {
        var best = NO_TOKEN;
        for (var t = local_index; t < u.tile_count; t += WORKGROUP_SIZE) {
          let candidate = ScoredToken(tiles[t].perturbed_score, tiles[t].argmax);
          if (is_greater(candidate, best)) { best = candidate; }
        }
        commit(best, local_index);
      }`,
  });
}

/** Few threads make a software adapter's barriers cheap, but lavapipe ends a thread's loops after 65535 iterations. */
function getListWorkgroupSize(profile: DeviceProfile, vocabSize: number): number {
  return vocabSize <= 65_536 ? getTuning(profile).sampleWorkgroupSize : 256;
}

/** Applies top-k, top-p and min-p as thresholds on the score, in that order, and samples from the remaining ids. */
export function createTruncatedPickLaunch(
  profile: DeviceProfile,
  buffers: SampleBuffers,
  { temperature, seed, topK, topP, minP }: Record<"temperature" | "seed" | "topK" | "topP" | "minP", number>,
): Launch<SampleOperand> {
  const { vocabSize } = buffers;
  return createLaunch("sample-truncated-pick", 1, {
    uniforms: { u32: { seed, top_k: topK < vocabSize ? topK : 0 }, f32: { top_p: topP, min_p: minP } },
    constants: { WORKGROUP_SIZE: getListWorkgroupSize(profile, vocabSize) },
    imports: [
      bindScanResults(buffers),
      bindCandidateList(buffers, temperature),
      createCommitModule(profile),
      createCandidateListModule(profile),
      gumbelNoise,
      createWorkgroupReduction(profile, "sum", "u32"),
    ],
    source: /* wgsl */ `
      // The key of the score whose probability is "ratio" times the highest.
      fn get_key_at_ratio(ratio: f32) -> u32 {
        if (ratio <= 0f) { return 0u; }
        return ordered_key(max_score + u.temperature * min(log(ratio), 0f));
      }

      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(local_invocation_index) local_index: u32) {
        compute_max_and_mass(local_index);
        // Ids with a probability under (1 − p) / vocab hold less than 1 − p together, so none is in the nucleus.
        var min_key = get_key_at_ratio(max(u.min_p, (1f - u.top_p) * mass / f32(u.vocab_size)));
        if (u.top_k > 0u) { min_key = get_top_k_lower_bound(u.top_k, local_index); }
        let count = list_candidates(min_key, local_index);

        var kept_mass = u32(TOTAL_MASS);
        if (u.top_k > 0u) {
          select_mode = CANDIDATE_COUNT;
          min_key = radix_select(0u, count, u.top_k, local_index).key;
          var sum = 0u;
          for (var i = local_index; i < count; i += WORKGROUP_SIZE) {
            if (candidate_key(i) >= min_key) { sum += get_fixed_point_mass(scores[candidates[i]]); }
          }
          kept_mass = workgroup_sum_u32(sum, local_index);
        }
        if (u.top_p < 1f) {
          select_mode = CANDIDATE_MASS;
          min_key = max(min_key, radix_select(0u, count, u32(u.top_p * f32(kept_mass)), local_index).key);
        }
        min_key = max(min_key, get_key_at_ratio(u.min_p));

        let key = noise_key(u.seed, history[0]);
        var best = NO_TOKEN;
        for (var i = local_index; i < count; i += WORKGROUP_SIZE) {
          let id = candidates[i];
          let candidate = ScoredToken(scores[id] + u.temperature * gumbel(key, id), id);
          if (ordered_key(scores[id]) >= min_key && is_greater(candidate, best)) { best = candidate; }
        }
        commit(best, local_index);
      }`,
  });
}

/** Adds to `result` the log-probabilities of the sampled id and of the `count` most probable ids, best first. */
export function createLogProbabilityLaunch(
  profile: DeviceProfile,
  buffers: SampleBuffers,
  count: number,
): Launch<SampleOperand> {
  return createLaunch("sample-log-probabilities", 1, {
    uniforms: { u32: { count } },
    constants: { WORKGROUP_SIZE: getListWorkgroupSize(profile, buffers.vocabSize) },
    imports: [
      bindScanResults(buffers),
      bindCandidateList(buffers, 1),
      createArgmaxModule(profile),
      createCandidateListModule(profile),
    ],
    source: /* wgsl */ `
      fn log_probability(score: f32) -> u32 { return bitcast<u32>(min(score - max_score - log(mass), 0f)); }

      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(local_invocation_index) local_index: u32) {
        compute_max_and_mass(local_index);
        if (local_index == 0u) { result[2] = log_probability(scores[result[0]]); }
        if (u.count == 0u) { return; }

        let count = list_candidates(get_top_k_lower_bound(u.count, local_index), local_index);
        var previous = NO_TOKEN;
        for (var rank = 0u; rank < u.count; rank++) {
          var best = NO_TOKEN;
          for (var i = local_index; i < count; i += WORKGROUP_SIZE) {
            let candidate = ScoredToken(scores[candidates[i]], candidates[i]);
            if ((rank == 0u || is_greater(previous, candidate)) && is_greater(candidate, best)) { best = candidate; }
          }
          previous = workgroup_argmax(best, local_index);
          if (local_index == 0u) {
            result[3u + 2u * rank] = previous.id;
            result[4u + 2u * rank] = log_probability(previous.value);
          }
        }
      }`,
  });
}
