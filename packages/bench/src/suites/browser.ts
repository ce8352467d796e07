import {
  type Backend,
  GENERATION_COLUMNS,
  generationCase,
  getModelFiles,
} from "../backends/generation-case.js";
import type { PageBackend } from "../browser/page.js";
import { findPackageDirectory } from "../harness/environment.js";
import { computeMinSpeedup } from "../harness/goals.js";
import type { Suite } from "../harness/suite.js";
import { DEFAULT_MODEL } from "../models/model-directory.js";
import { selectShapes } from "./generate.js";

const BACKENDS: PageBackend[] = ["longspan", "ort-web", "transformers.js"];
/** SwiftShader is slow: a thirtieth of the default model. */
const ONE_LAYER = "synthetic:smollm2:layers=1,vocab=1638";

export const suite: Suite = {
  title: "In Chromium",
  description:
    "The same generation in a headless page, served on loopback, on the adapter that Chromium picks. Here the baselines' dispatches and buffers can be counted too. The speedup is for decode.",
  cases(settings) {
    // The archive for GPU hosts has no browser.
    if (settings.mode === "quick" || !findPackageDirectory("playwright-core")) return [];
    const isSoftware = settings.adapterKind === "software";
    const model = { name: isSoftware ? ONE_LAYER : DEFAULT_MODEL, quantize: "q4" } as const;
    const defaultShapes = [24, isSoftware ? 1100 : 3584].map((promptLength) => ({
      model,
      promptLength,
      newTokens: isSoftware ? 8 : 64,
      batchSize: 1,
    }));
    const backends = BACKENDS.map((name): [string, Backend] => [
      name,
      async (files) => (await import("../browser/chromium.js")).openInChromium(settings, name, files),
    ]);
    return selectShapes(settings, defaultShapes).map((shape, index) => ({
      // transformers.js would prefill a long prompt again in each round.
      ...generationCase(settings, shape, Object.fromEntries(index === 0 ? backends : backends.slice(0, 2))),
      async prepare() {
        await (await import("../browser/chromium.js")).buildSite(
          settings,
          await getModelFiles(settings, shape.model),
        );
      },
    }));
  },
  columns: GENERATION_COLUMNS,
  compare: "stepMs",
  goals: (results) => [
    { name: "In Chromium: decode", ...computeMinSpeedup(results, "stepMs"), threshold: 1.3, target: 2 },
    {
      name: "In Chromium: time to first token",
      ...computeMinSpeedup(results, "firstTokenMs"),
      threshold: 1.3,
      target: 2,
    },
  ],
};
