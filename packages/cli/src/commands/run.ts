import type { Command } from "commander";
import { interruptSignal } from "../common/interruption.js";
import { createJsonOption, formatTable, type JsonFlag, printResult } from "../common/output.js";
import { createIntegerParser } from "../common/parse.js";

interface Flags extends JsonFlag {
  inputs: string;
  outputs: string;
  repeat: number;
}

export function register(program: Command): void {
  program
    .command("run")
    .description("run any supported graph on ONNX test data")
    .argument("<model>", "an .onnx file")
    .requiredOption("--inputs <directory>", "contains input_0.pb, input_1.pb, …")
    .requiredOption("--outputs <directory>", "receives output_0.pb, output_1.pb, …")
    .option("--repeat <n>", "how many times to run it", createIntegerParser(1), 1)
    .addOption(createJsonOption())
    .action(runGraph);
}

async function runGraph(path: string, flags: Flags): Promise<void> {
  const [{ formatShape }, { loadModelFile }, { Session }, { openGpu }, { readInputs, writeOutputs }] =
    await Promise.all([
      import("@longspan/ir"),
      import("@longspan/ir/node"),
      import("@longspan/runtime"),
      import("@longspan/runtime/node"),
      import("../graph/test-data.js"),
    ]);
  const model = await loadModelFile(path);
  const feeds = await readInputs(flags.inputs, model.graph);
  const gpu = await openGpu();
  try {
    const session = await Session.create(gpu, model);
    const runMs: number[] = [];
    const runAndTime = async (): ReturnType<typeof session.run> => {
      interruptSignal.throwIfAborted();
      const start = performance.now();
      const results = await session.run(feeds);
      runMs.push(performance.now() - start);
      return results;
    };
    while (runMs.length < flags.repeat - 1) await runAndTime();
    const outputs = await writeOutputs(flags.outputs, model.graph, await runAndTime());
    printResult(flags, { outputs, runMs }, () => [
      ...formatTable(outputs.map(({ file, name, dtype, shape }) => [file, name, dtype + formatShape(shape)])),
      describeTimes(runMs),
    ]);
  } finally {
    gpu.dispose();
  }
}

function describeTimes([first, ...laterTimes]: readonly number[]): string {
  const text = `The first run took ${first.toFixed(1)} ms, with planning and shader compilation.`;
  if (laterTimes.length === 0) return text;
  return `${text} The fastest of the other ${laterTimes.length} took ${laterTimes.reduce((a, b) => Math.min(a, b)).toFixed(2)} ms.`;
}
