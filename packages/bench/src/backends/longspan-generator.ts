import type { LanguageModel } from "@longspan/genai";
import type { Counters, Generator } from "./generator.js";

/** The public generation loop, with its default limits. Only the model's sampling settings are overridden. */
export function createLongspanGenerator(model: LanguageModel, counters: () => Counters): Generator {
  let lastPrefix = "";
  return {
    counters,
    async generate(prompts, count, onStep) {
      // Unrelated prompts that stayed cached would count as this one's memory.
      const prefix = String(prompts[0].slice(0, 8));
      if (prefix !== lastPrefix) model.clearCache();
      lastPrefix = prefix;

      const settings = { maxNewTokens: count, temperature: 0, repetitionPenalty: 1, ignoreEos: true };
      const tokenCountsByStep = new Uint32Array(count);
      const sequences = model.generateBatch(prompts, settings).map(async (generation) => {
        const ids: number[] = [];
        for await (const { id } of generation) {
          if (++tokenCountsByStep[ids.length] === prompts.length) onStep();
          ids.push(id);
        }
        return ids;
      });
      return Promise.all(sequences);
    },
  };
}
