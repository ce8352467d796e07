import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: ["{packages,examples,tools}/*/vitest.config.ts"],
    // Vitest would use one worker on two cores. Each opens a GPU device, so more are not better.
    maxWorkers: Math.min(availableParallelism(), 4),
  },
});
