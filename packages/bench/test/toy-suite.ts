import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { createToleranceCheck } from "../src/harness/checks.js";
import type { Runner, Suite } from "../src/harness/suite.js";

const createFixedBackend =
  (output: number[], times = [100, 3, 1, 8]) =>
  async (): Promise<Runner> => ({
    run: async (round) => ({ metrics: { ms: times[round] } }),
    output: () => Float32Array.from(output),
  });

export const suite: Suite = {
  title: "Toy",
  description: "",
  columns: [],
  cases({ cacheDirectory }) {
    const createLoggingBackend = (name: string) => async (): Promise<Runner> => ({
      async run(round) {
        appendFileSync(join(cacheDirectory, "order"), `${name}${round} `);
        return { metrics: { pid: process.pid } };
      },
    });
    return [
      {
        name: "outputs",
        backends: {
          right: createFixedBackend([1, 2]),
          wrong: createFixedBackend([1, 2.1]),
          nan: createFixedBackend([1, Number.NaN]),
        },
        oracle: async () => createToleranceCheck([1, 2], 0.01),
      },
      {
        name: "faults",
        timeoutMs: 2000,
        backends: {
          hangs: async () => ({
            run() {
              for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
            },
          }),
          crashes: async () => ({ run: () => process.exit(7) }),
          throws: () => Promise.reject(new Error("no such kernel")),
          right: createFixedBackend([1, 2]),
        },
      },
      ...["first", "second", "other"].map((name) => ({
        name,
        processGroup: name === "other" ? "b" : "a",
        rounds: 1,
        timeoutMs: 1000,
        backends: {
          finishes: createLoggingBackend(name),
          hangs: async () => ({ run: () => new Promise<never>(() => {}) }),
        },
      })),
      {
        name: "turns",
        rounds: 2,
        process: "per-round",
        backends: { a: createLoggingBackend("a"), b: createLoggingBackend("b") },
      },
    ];
  },
};
