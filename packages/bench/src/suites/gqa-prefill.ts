import { KERNEL_COLUMNS } from "../backends/kernel-case.js";
import { computeMinSpeedup } from "../harness/goals.js";
import type { Suite } from "../harness/suite.js";
import type { AttentionShape } from "../workloads/attention.js";
import { createAttentionCase, getHeadLayouts, PHI_HEADS } from "./gqa-decode.js";

export const suite: Suite = {
  title: "GQA prefill",
  description: "A prompt, or a later chunk of one, through causal GroupQueryAttention.",
  cases(settings) {
    const shapes: AttentionShape[] = getHeadLayouts(settings).map((heads) => ({
      ...heads,
      rows: 512,
      keys: 512,
    }));
    if (settings.mode === "full") {
      shapes.push(
        { ...PHI_HEADS, rows: 16, keys: 4096 },
        { ...PHI_HEADS, rows: 128, keys: 4096 },
        { ...PHI_HEADS, rows: 512, keys: 512, dtype: "float16" },
      );
    }
    return shapes.map((shape) => createAttentionCase(settings, shape));
  },
  columns: KERNEL_COLUMNS,
  compare: "ms",
  goals: (results) => [
    { name: "GQA prefill kernel", ...computeMinSpeedup(results, "ms"), threshold: 1.3, target: 2 },
  ],
};
