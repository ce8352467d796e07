import { KERNEL_COLUMNS, kernelCase } from "../backends/kernel-case.js";
import { computeMinSpeedup, getPlotPoints } from "../harness/goals.js";
import type { Case, Settings, Suite } from "../harness/suite.js";
import {
  type AttentionShape,
  computeAttentionCost,
  createAttentionWork,
  type Heads,
} from "../workloads/attention.js";

export const PHI_HEADS: Heads = { heads: 24, kvHeads: 8, headSize: 128 };
const SMOL_HEADS: Heads = { heads: 9, kvHeads: 3, headSize: 64 };

/** Head sizes 64 to 256, and groups of 1 to 12. Quick mode takes the first two. */
const HEAD_LAYOUTS: Heads[] = [
  PHI_HEADS,
  SMOL_HEADS,
  { heads: 16, kvHeads: 16, headSize: 96 },
  { heads: 24, kvHeads: 2, headSize: 256 },
  { heads: 16, kvHeads: 8, headSize: 128 },
  { heads: 4, kvHeads: 1, headSize: 256 },
  { heads: 14, kvHeads: 2, headSize: 64 },
];

export function getHeadLayouts({ mode }: Settings): Heads[] {
  return mode === "quick" ? HEAD_LAYOUTS.slice(0, 2) : HEAD_LAYOUTS;
}

/** `sweep` marks the cases of one plot or goal. */
export function createAttentionCase(settings: Settings, shape: AttentionShape, sweep = ""): Case {
  const { heads, kvHeads, headSize, keys, rows = 1, dtype, window, cache } = shape;
  const isQuantized = cache === "int8" || cache === "int4";
  const name = [
    `${heads}/${kvHeads}x${headSize}`,
    rows > 1 && `${rows} rows`,
    `${keys} keys`,
    dtype === "float16" && "f16",
    window && `window ${window}`,
    cache && `${cache} cache`,
  ];
  return kernelCase(settings, {
    name: name.filter(Boolean).join(", "),
    parameters: { ...computeAttentionCost(shape), keys, sweep },
    work: createAttentionWork(shape),
    // ONNX Runtime WebGPU rejects a quantized cache.
    baselines: isQuantized ? {} : undefined,
    tolerance: dtype === "float16" || isQuantized ? 0.03 : undefined,
  });
}

export const suite: Suite = {
  title: "GQA decode",
  description:
    "One token through GroupQueryAttention, with rotary and the cache append. A case is named heads/KV heads x head size. The cache is f32 and in place unless it says otherwise.",
  cases(settings) {
    const layouts = getHeadLayouts(settings).map((heads) =>
      createAttentionCase(settings, { ...heads, keys: 4096 }, "layout"),
    );
    if (settings.mode === "quick") return layouts;
    const configurations: Partial<AttentionShape>[] = [
      { dtype: "float16" },
      { cache: "growing" },
      { window: 512 },
      { cache: "int8" },
      { cache: "int4" },
    ];
    return [
      ...layouts,
      ...[128, 1024, 8192, 32768, 131072].map((keys) =>
        createAttentionCase(settings, { ...SMOL_HEADS, keys }, "context"),
      ),
      ...configurations.map((configuration) =>
        createAttentionCase(settings, { ...PHI_HEADS, keys: 4096, ...configuration }, "regime"),
      ),
    ];
  },
  columns: KERNEL_COLUMNS,
  compare: "ms",
  goals(results) {
    const long = results.filter(
      ({ parameters }) => Number(parameters.keys) >= 4096 && parameters.sweep !== "regime",
    );
    return [
      {
        name: "GQA decode kernel, 4k keys and beyond",
        ...computeMinSpeedup(long, "ms"),
        threshold: 2,
        target: 4,
      },
    ];
  },
  plots(results) {
    const sweep = results.filter(({ parameters }) => parameters.sweep === "context");
    return [
      {
        name: "gqa-decode",
        title: "GQA decode, 9/3 heads of 64",
        x: { label: "keys", scale: "log" },
        y: { label: "ms", scale: "log" },
        points: getPlotPoints(sweep, "keys", "ms"),
      },
    ];
  },
};
