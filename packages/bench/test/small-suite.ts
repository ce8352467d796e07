import { type Backend, generationCase, LONGSPAN, ORT } from "../src/backends/generation-case.js";
import { kernelCase } from "../src/backends/kernel-case.js";
import type { Suite } from "../src/harness/suite.js";
import { computeAttentionCost, createAttentionWork } from "../src/workloads/attention.js";

const attention = { heads: 4, kvHeads: 2, headSize: 16, keys: 37 };
const model = { name: "synthetic:smollm2:layers=2,hidden=64,mlp=64,heads=2,kvHeads=1,vocab=99,context=64" };

/** Correct except for its last token. */
const wrongToken: Backend = async (files) => {
  const { generate } = await ORT(files);
  return {
    async generate(prompts, count) {
      const timed = await generate(prompts, count);
      timed.tokens[1][count - 1] = (timed.tokens[1][count - 1] + 1) % 99;
      return timed;
    },
  };
};

export const suite: Suite = {
  title: "Small",
  description: "",
  columns: [],
  cases: (settings) => [
    kernelCase(settings, {
      name: "kernel",
      parameters: computeAttentionCost(attention),
      work: createAttentionWork(attention),
      baselines: {
        ort: createAttentionWork(attention),
        windowed: createAttentionWork({ ...attention, window: 8 }),
      },
    }),
    {
      ...generationCase(
        settings,
        { model, promptLength: 9, newTokens: 8, batchSize: 2 },
        { longspan: LONGSPAN, ort: ORT, wrongToken },
      ),
      name: "generation",
    },
  ],
};
