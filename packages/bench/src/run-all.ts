// Everything that a short visit to a GPU host should measure: the kernel tests, the tuner and the `gpu` suite.
import { mkdir } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { runScript, type ScriptResult } from "./harness/run-script.js";
import { getQuantizedModelDirectory } from "./models/model-directory.js";
import { CLI_ENTRY, ROOT } from "./repository.js";
import { type BenchOptions, formatSummary, getModelCache, isRunValid, runSuites } from "./run-suites.js";
import { FULL_SIZE_MODELS } from "./suites/gpu.js";

export interface RunAllOptions
  extends Pick<BenchOptions, "model" | "promptLengths" | "generationLengths" | "out"> {
  /** In seconds. */
  timeLimit: number;
  /** Vitest's filter of test files. */
  tests?: string;
}

/** The fractions of the time limit that the tests and the tuner may take. The cases get the rest. */
const TEST_FRACTION = 0.3;
const TUNER_FRACTION = 0.2;
const MAX_LISTED_TESTS = 30;

/** From the verbose reporter's log, which a run that timed out has too. A file that fails to load has only a FAIL line. */
export function parseFailedTests(log: string): string[] {
  const names = [...log.matchAll(/^ *(?:×|FAIL) +(.+?)(?: \d+ms)?$/gm)].map(([, name]) => name);
  return [...new Set(names)];
}

function formatTestSummary({ status, log, seconds }: ScriptResult): string {
  const names = parseFailedTests(log);
  const passedCount = log.match(/^ *✓ /gm)?.length ?? 0;
  return [
    `Kernel tests ${status} in ${seconds} s: ${passedCount} passed, ${names.length} failed. The log is tests.log.`,
    ...names.slice(0, MAX_LISTED_TESTS).map((name) => `- ${name}`),
  ].join("\n");
}

function runKernelTests({ tests, out, timeLimit }: RunAllOptions): Promise<ScriptResult> {
  const vitest = [join(ROOT, "node_modules/vitest/vitest.mjs"), "run", ...(tests ? [tests] : [])];
  return runScript([...vitest, "--reporter=verbose", `--maxWorkers=${availableParallelism()}`], {
    cwd: join(ROOT, "packages/kernels-webgpu"),
    logFile: resolve(out, "tests.log"),
    timeoutMs: 1000 * TEST_FRACTION * timeLimit,
  });
}

/** Stores each model's fastest kernel configurations, which the cases then load. Returns a one-line summary. */
async function runTuner(directories: string[], { out, timeLimit }: RunAllOptions): Promise<string> {
  const deadline = Date.now() + 1000 * TUNER_FRACTION * timeLimit;
  const outcomes: string[] = [];
  for (const [index, directory] of directories.entries()) {
    const { status, log, seconds } = await runScript([join(ROOT, CLI_ENTRY), "tune", directory], {
      logFile: join(out, `tune-${index + 1}.log`),
      timeoutMs: Math.max(1, deadline - Date.now()),
    });
    console.log(`longspan tune ${directory}\n${log}`);
    outcomes.push(`${status} in ${seconds} s`);
  }
  return `Tuner, by model: ${outcomes.join("; ")}.`;
}

/** A failed step does not stop the later ones. Returns whether the tests passed and Longspan was correct. */
export async function runAll(options: RunAllOptions): Promise<boolean> {
  const deadline = Date.now() + 1000 * options.timeLimit;
  await mkdir(options.out, { recursive: true });
  const settings = { cacheDirectory: getModelCache(options.out) };
  const names = options.model ? [options.model] : FULL_SIZE_MODELS;
  const [tests, ...directories] = await Promise.all([
    runKernelTests(options),
    ...names.map((name) => getQuantizedModelDirectory(settings, name, "float16")),
  ]);
  const testSummary = formatTestSummary(tests);
  console.log(testSummary);
  const tunerSummary = await runTuner(directories, options);
  const run = await runSuites(["gpu"], { ...options, deadline });
  console.log([tunerSummary, testSummary, await formatSummary(run)].join("\n\n"));
  return tests.status === "passed" && isRunValid(run);
}
