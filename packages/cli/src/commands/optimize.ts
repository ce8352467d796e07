import type { OptimizeReport } from "@longspan/rewriter";
import { type Command, Option } from "commander";
import { createJsonOption, formatTable, type JsonFlag, printResult } from "../common/output.js";
import { createIntegerParser } from "../common/parse.js";

const BITS = { q8: 8, q4: 4 } as const;

interface OptimizeFlags extends JsonFlag {
  config?: string;
  quantize?: keyof typeof BITS;
  maxPositions?: number;
  explain?: boolean;
}

interface Result extends OptimizeReport {
  output: string;
  /** The config file that was read. */
  config: string | null;
}

export function register(program: Command): void {
  program
    .command("optimize")
    .description("rewrite an exported decoder into fused operators")
    .argument("<input>", "an .onnx file")
    .argument("<output>", "the .onnx file to write; large tensors go into <output>.data")
    .option(
      "--config <file>",
      "the model's config (default: config.json or genai_config.json in its directory)",
    )
    .addOption(new Option("--quantize <type>", "quantize the weights").choices(Object.keys(BITS)))
    .option(
      "--max-positions <count>",
      "the rows of rotary tables (default: the context length)",
      createIntegerParser(1),
    )
    .option("--explain", "print why each partially matched rule was not applied")
    .addOption(createJsonOption())
    .action(runOptimize);
}

async function runOptimize(input: string, output: string, flags: OptimizeFlags): Promise<void> {
  const [{ readAdjacentConfig, readConfigFile }, { loadModelFile, saveModelFile }, { optimize }] =
    await Promise.all([
      import("@longspan/genai/node"),
      import("@longspan/ir/node"),
      import("@longspan/rewriter"),
    ]);
  const model = await loadModelFile(input);
  const config = await (flags.config === undefined
    ? readAdjacentConfig(input)
    : readConfigFile(flags.config));
  const report = await optimize(model, {
    config: config?.json,
    maxPositions: flags.maxPositions,
    quantize: flags.quantize && BITS[flags.quantize],
    repackWeights: true,
  });
  await saveModelFile(model, output);
  const result: Result = { output, config: config?.file ?? null, ...report };
  printResult(flags, result, () => [
    ...formatSummary(result),
    ...(flags.explain ? formatDeclines(result) : formatExplainHint(result)),
  ]);
}

function formatSummary({
  output,
  config,
  nodesBefore,
  nodesAfter,
  rules,
  passes,
  removedInputs,
}: Result): string[] {
  return [
    `Wrote ${output}: ${nodesBefore} nodes became ${nodesAfter}.`,
    config ? `Config: ${config}` : "No config was found, so the graph's rotary factors were kept.",
    ...removedInputs.map((name) => `The input ${name} was removed: positions now start at the cache length.`),
    ...formatSection("Rules", formatTable(Object.entries(rules), "  ")),
    ...formatSection("Passes", formatTable(Object.entries(passes), "  ")),
  ];
}

function formatSection(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? ["", `${title}:`, ...lines] : [];
}

function formatDeclines({ declines }: Result): string[] {
  if (declines.length === 0) return ["", "No rule was declined."];
  return formatSection(
    "Declined",
    declines.map(({ rule, node, reason }) => `  ${rule} at ${node}: ${reason}`),
  );
}

function formatExplainHint({ declines }: Result): string[] {
  return declines.length > 0
    ? ["", `Near misses: ${declines.length}. Add --explain to see why they were declined.`]
    : [];
}
