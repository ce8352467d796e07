import { createMetricColumn } from "../harness/goals.js";
import { getMetric } from "../harness/results.js";
import { LONGSPAN_NAME, type Runner, type Suite } from "../harness/suite.js";
import {
  DEFAULT_MODEL,
  formatModelLabel,
  getModelDirectory,
  selectModels,
} from "../models/model-directory.js";

const KINDS = {
  greedy: {},
  "top-k 50, top-p 0.9": { temperature: 0.8, topK: 50, topP: 0.9 },
  "top-p 0.95": { temperature: 1, topP: 0.95 },
  "all settings": {
    temperature: 1,
    topK: 50,
    topP: 0.9,
    minP: 0.01,
    logProbabilities: 5,
    adjustments: { repetitionPenalty: 1.1, noRepeatNgramSize: 3 },
  },
};

export const suite: Suite = {
  title: "Sampling",
  description:
    "The sampling kernels alone, in milliseconds, on logits that the model produced, compared with one of its greedy decode steps.",
  cases(settings) {
    return selectModels(settings, [{ name: DEFAULT_MODEL }]).map((model) => {
      const getDirectory = (): Promise<string> => getModelDirectory(settings, model.name, model.quantize);
      const open = async (): Promise<Runner> =>
        (await import("../backends/longspan-sampling.js")).openSampling(await getDirectory(), KINDS);
      return { name: formatModelLabel(model), prepare: getDirectory, backends: { [LONGSPAN_NAME]: open } };
    });
  },
  columns: [
    createMetricColumn("Step ms", "stepMs"),
    ...Object.keys(KINDS).map((kind) => createMetricColumn(kind, kind)),
  ],
  goals([result]) {
    const getMs = (metric: string): number => getMetric(result, LONGSPAN_NAME, metric) ?? Number.NaN;
    const [slowest] = Object.keys(KINDS).sort((a, b) => getMs(b) - getMs(a));
    const value = (100 * getMs(slowest)) / getMs("stepMs");
    return [
      {
        name: "Sampling time as a percentage of a step",
        value,
        bound: "at most",
        threshold: 5,
        unit: "%",
        note: slowest,
      },
    ];
  },
};
