import { GENERATION_COLUMNS, generationCase, LONGSPAN } from "../backends/generation-case.js";
import { type CaseResult, getMetric } from "../harness/results.js";
import { type Goal, LONGSPAN_NAME, type Suite } from "../harness/suite.js";

const [HIDDEN, MLP, HEADS, KV_HEADS, HEAD_SIZE] = [256, 512, 4, 2, 64];
const BASE_SIZE = { prompt: 100, layers: 3, vocab: 8192 };
type Size = typeof BASE_SIZE;
const DIMENSIONS = Object.keys(BASE_SIZE) as (keyof Size)[];
const METRICS = ["firstTokenMs", "stepMs", "peakGpuBytes", "peakHostBytes"];

function scaleTenfold(dimension: keyof Size): Size {
  return { ...BASE_SIZE, [dimension]: 10 * BASE_SIZE[dimension] };
}

/** Multiply-adds up to the first token. The attention term grows with the square of the prompt. */
function computePrefillWork({ prompt, layers, vocab }: Size): number {
  const weights = HIDDEN * (3 * MLP + 2 * (HEADS + KV_HEADS) * HEAD_SIZE);
  return layers * prompt * (weights + HEADS * HEAD_SIZE * prompt) + vocab * HIDDEN;
}

/** The fastest-growing figure, against tenfold growth or, where that is more, the growth of the prefill's work. */
function getGrowthGoal(results: CaseResult[], dimension: keyof Size): Goal {
  const [base, large] = ["usual", `10× ${dimension}`].map((label) =>
    results.find(({ name }) => name === label),
  );
  const growths = METRICS.map((metric) => {
    const growth =
      (getMetric(large, LONGSPAN_NAME, metric) ?? Number.NaN) /
      (getMetric(base, LONGSPAN_NAME, metric) ?? Number.NaN);
    const work =
      metric === "firstTokenMs"
        ? computePrefillWork(scaleTenfold(dimension)) / computePrefillWork(BASE_SIZE)
        : 0;
    return { metric, growth, relativeGrowth: growth / Math.max(10, work) };
  });
  const [worst] = growths.sort((a, b) => b.relativeGrowth - a.relativeGrowth);
  return {
    name: `Ten times the ${dimension}: growth of time and memory over growth of the workload`,
    value: worst.relativeGrowth,
    bound: "at most",
    threshold: 1.2,
    unit: "×",
    note: Number.isNaN(worst.growth) ? undefined : `${worst.metric} grew ${worst.growth.toFixed(1)}×`,
  };
}

export const suite: Suite = {
  title: "Scaling",
  description: `A small model (prompt ${BASE_SIZE.prompt}, ${BASE_SIZE.layers} layers, vocabulary ${BASE_SIZE.vocab}), then each of the three at ten times its size.`,
  cases(settings) {
    const sizes = {
      usual: BASE_SIZE,
      ...Object.fromEntries(DIMENSIONS.map((dimension) => [`10× ${dimension}`, scaleTenfold(dimension)])),
    };
    const widths = `hidden=${HIDDEN},mlp=${MLP},heads=${HEADS},kvHeads=${KV_HEADS},headSize=${HEAD_SIZE},context=2048`;
    return Object.entries(sizes).map(([name, { prompt, layers, vocab }]) => {
      const model = { name: `synthetic:smollm2:layers=${layers},vocab=${vocab},${widths}` };
      const shape = { model, promptLength: prompt, newTokens: 12, batchSize: 1 };
      return { ...generationCase(settings, shape, { [LONGSPAN_NAME]: LONGSPAN }), name };
    });
  },
  columns: GENERATION_COLUMNS,
  goals: (results) => DIMENSIONS.map((dimension) => getGrowthGoal(results, dimension)),
};
