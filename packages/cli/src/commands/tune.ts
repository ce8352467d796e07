import type { CandidateResult, TuningResult } from "@longspan/runtime";
import type { Command } from "commander";
import { interruptSignal } from "../common/interruption.js";
import { addModelOptions, createModelArgument, type ModelFlags, openModel } from "../common/model-options.js";
import { createJsonOption, formatTable, type JsonFlag, log, printResult } from "../common/output.js";

export function register(program: Command): void {
  const command = program
    .command("tune")
    .description("time the kernels for a model's shapes, and store the fastest for later loads")
    .addArgument(createModelArgument())
    .addOption(createJsonOption());
  addModelOptions(command).action(runTune);
}

async function runTune(source: string, flags: ModelFlags & JsonFlag): Promise<void> {
  const model = await openModel(source, flags);
  try {
    const onResult = ({ key }: TuningResult): void => log(`Timed ${key}.`);
    printResult(flags, { results: await model.tune({ signal: interruptSignal, onResult }) }, formatResults);
  } finally {
    model.dispose();
  }
}

function formatResults({ results }: { results: TuningResult[] }): string[] {
  const formatTime = ({ ms }: CandidateResult): string =>
    ms === undefined ? "wrong" : (1000 * ms).toFixed(1);
  const formatConfig = ({ config }: CandidateResult): string => Object.values(config).join(" ");
  const rows = results.map(({ key, before, after }) => [
    key,
    formatTime(before),
    formatTime(after),
    formatConfig(after),
  ]);
  const dropped = results.flatMap(({ key, candidates }) =>
    candidates.flatMap((candidate) =>
      candidate.error ? `Dropped ${formatConfig(candidate)} for ${key}: ${candidate.error}` : [],
    ),
  );
  return [...formatTable([["Problem", "Before µs", "After µs", "Configuration"], ...rows]), ...dropped];
}
