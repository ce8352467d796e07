import type { Command } from "commander";
import { addSourceOptions, type SourceFlags, withProgress } from "../common/model-options.js";
import { createJsonOption, type JsonFlag, printResult } from "../common/output.js";
import { readTextFile } from "../common/text-file.js";

interface Flags extends SourceFlags, JsonFlag {
  calibrate?: boolean;
  calibrationFile?: string;
}

export function register(program: Command): void {
  const command = program
    .command("build")
    .description("write an onnxruntime-genai directory from a safetensors checkpoint")
    .argument("<checkpoint>", "a directory or a Hugging Face name")
    .argument("<directory>", "the directory to write")
    .option("--calibrate", "with --quantize q4, fit the weights to text that the model samples; needs a GPU")
    .option("--calibration-file <path>", "calibrate on this UTF-8 text instead")
    .addOption(createJsonOption());
  addSourceOptions(command).action(runBuild);
}

async function runBuild(checkpoint: string, directory: string, flags: Flags): Promise<void> {
  const { calibrate, calibrationFile } = flags;
  const calibrationText = calibrationFile === undefined ? undefined : await readTextFile(calibrationFile);
  const [{ buildFolder }, { formatBytes }, { summarizeModel }] = await Promise.all([
    import("@longspan/genai/node"),
    import("@longspan/ir"),
    import("../graph/summary.js"),
  ]);
  const model = await withProgress(flags, (options) =>
    buildFolder(checkpoint, directory, { ...options, calibrate, calibrationText }),
  );
  const { nodes, tensorBytes } = summarizeModel(model);
  printResult(flags, { directory, nodes, tensorBytes }, () => [
    `Wrote ${directory}: ${nodes} nodes and ${formatBytes(tensorBytes)} of tensors.`,
  ]);
}
