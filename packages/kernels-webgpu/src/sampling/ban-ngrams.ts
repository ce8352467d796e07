import { createLaunch } from "../core/launch.js";
import type { Launch } from "../core/program.js";
import type { SampleBuffers, SampleOperand } from "./buffers.js";
import { samplingState } from "./state.js";

const WORKGROUP_COUNT = 16;

/** Bans, for this step, each id that followed an earlier occurrence of the history's last `size − 1` ids. */
export function createNgramBanLaunch({ tokenFlags }: SampleBuffers, size: number): Launch<SampleOperand> {
  return createLaunch<SampleOperand>("sample-ban-ngrams", WORKGROUP_COUNT, {
    read: { history: ["u32", "history"] },
    write: { tokenFlags: ["u32", tokenFlags] },
    uniforms: { u32: { size } },
    constants: { WORKGROUP_SIZE: 64 },
    imports: [samplingState],
    source: /* wgsl */ `
      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
        let length = history[0]; // The ids are history[1..length].
        for (var end = u.size + at.x; end <= length; end += groups.x * WORKGROUP_SIZE) {
          var back = 1u;
          while (back < u.size && history[end - back] == history[length + 1u - back]) { back++; }
          if (back == u.size) {
            let id = history[end];
            tokenFlags[id] = (tokenFlags[id] & (SEEN | EOS)) | get_ban_tag(length); // Racing threads write the same word.
          }
        }
      }`,
  });
}
