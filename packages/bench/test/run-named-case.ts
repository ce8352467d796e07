import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type { ChildPool } from "../src/harness/child-pool.js";
import type { CaseResult } from "../src/harness/results.js";
import { type RunOptions, runCase } from "../src/harness/run-case.js";
import { importSuite, type Settings } from "../src/harness/suite.js";

/** Child processes run this package's source, where the test suites are, and the other packages' builds. */
const tsx = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
export const execArgv = ["--import", tsx];

export async function runNamedCase(
  moduleUrl: string,
  caseName: string,
  overrides: Partial<Settings> & Pick<Settings, "cacheDirectory">,
  options: RunOptions = {},
  pool?: ChildPool,
): Promise<CaseResult> {
  const settings: Settings = { mode: "quick", adapterKind: "software", ...overrides };
  const benchmarkCase = (await importSuite(moduleUrl)).cases(settings).find(({ name }) => name === caseName);
  if (!benchmarkCase) throw new Error(`There is no case "${caseName}".`);
  return runCase(benchmarkCase, { moduleUrl, settings, caseName }, { execArgv, ...options }, pool);
}
