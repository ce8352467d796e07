import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { writeFileAtomic } from "@longspan/ir/node";
import type { Run } from "../harness/results.js";
import { type Goal, importSuite } from "../harness/suite.js";
import { getSuiteUrl } from "../suites/index.js";
import { formatEnvironment, formatGoalsTable, formatSuiteTable } from "./markdown.js";

/** A plot that has been written. */
export interface PlotFile {
  name: string;
  title: string;
  file: string;
}

/** The goals of the run's suites that `isIncluded` accepts by name. */
export async function getGoals(run: Run, isIncluded = (_suite: string): boolean => true): Promise<Goal[]> {
  const goals: Goal[] = [];
  for (const [name, results] of Object.entries(run.suites)) {
    if (isIncluded(name)) goals.push(...((await importSuite(getSuiteUrl(name))).goals?.(results, run) ?? []));
  }
  return goals;
}

export async function writeRun(run: Run, directory: string, file = "run.json"): Promise<void> {
  await mkdir(directory, { recursive: true });
  await writeFileAtomic(join(directory, file), `${JSON.stringify(run, roundNumbers)}\n`);
}

function roundNumbers(_key: string, value: unknown): unknown {
  return typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(5)) : value;
}

/** Writes the run's plots into `directory`, and returns them by suite. */
export async function writePlots(
  run: Run,
  directory: string,
  prefix = "",
): Promise<Record<string, PlotFile[]>> {
  const plots: Record<string, PlotFile[]> = {};
  for (const [name, results] of Object.entries(run.suites)) {
    plots[name] = [];
    for (const plot of (await importSuite(getSuiteUrl(name))).plots?.(results) ?? []) {
      if (new Set(plot.points.map(({ x }) => x)).size < 2) continue;
      const { renderPlot } = await import("./plot.js");
      const file = `${prefix}${plot.name}.svg`;
      await writeFile(join(directory, file), renderPlot(plot, run));
      plots[name].push({ name: plot.name, title: plot.title, file });
    }
  }
  return plots;
}

/** A page with the run's environment, `goals`, and each suite's table and `plots`. */
export async function formatReport(
  title: string,
  run: Run,
  goals: Goal[],
  plots: Record<string, PlotFile[]>,
): Promise<string> {
  const sections = [`# ${title}`, formatEnvironment(run), formatGoalsTable(goals)];
  for (const [name, results] of Object.entries(run.suites)) {
    const suite = await importSuite(getSuiteUrl(name));
    sections.push(`## ${suite.title}`, `\`npm run bench -- ${name}\`. ${suite.description}`);
    sections.push(
      formatSuiteTable(suite, results, run),
      ...plots[name].map((plot) => `![${plot.title}](${plot.file})`),
    );
  }
  return `${sections.filter(Boolean).join("\n\n")}\n`;
}

/** Writes `run.json`, `report.md` and the plots. */
export async function writeReport(run: Run, directory: string): Promise<void> {
  await writeRun(run, directory);
  const report = await formatReport("Results", run, await getGoals(run), await writePlots(run, directory));
  await writeFile(join(directory, "report.md"), report);
}
