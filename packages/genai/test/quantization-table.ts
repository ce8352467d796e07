// Prints the rows of the table in docs/quantization.md, and exits with 1 if the default model misses a limit.
// Usage: quantization-table [MODEL] [--method NAME]... [--text NAME]... [--directory PATH]...

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { openGpu } from "@longspan/runtime/node";
import { evaluateModels } from "../src/evaluation/index.js";
import { type BuildOptions, buildFolder, type LanguageModel, loadModel } from "../src/node/index.js";

const DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const METHODS: Record<string, BuildOptions> = {
  q8: { quantize: "q8" },
  q4: { quantize: "q4" },
  "q4-calibrated": { quantize: "q4", calibrate: true },
};
/** For the default model, on every text. */
const LIMITS: Record<string, { klDivergence: number; megabytes: number } | undefined> = {
  q4: { klDivergence: 0.14, megabytes: 96 },
  "q4-calibrated": { klDivergence: 0.09, megabytes: 96 },
};

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    method: { type: "string", multiple: true, default: Object.keys(METHODS) },
    text: { type: "string", multiple: true, default: ["darwin", "story", "tutorial"] },
    directory: { type: "string", multiple: true, default: [] },
  },
});
const [source = DEFAULT_MODEL] = positionals;
const gpu = await openGpu();
const rows: { name: string; megabytes: number; model: LanguageModel }[] = [];

// Constants on the device, with their padding: matrices, norms and rotary tables.
let weightBytes = 0;
const createBuffer = gpu.createBuffer.bind(gpu);
gpu.createBuffer = (label, bytes) => {
  const buffer = createBuffer(label, bytes);
  if (label === "weight") weightBytes += buffer.size;
  return buffer;
};

async function addRow(name: string, modelSource: string): Promise<void> {
  weightBytes = 0;
  const model = await loadModel(modelSource, { gpu });
  rows.push({ name, model, megabytes: weightBytes / 1e6 });
}

await addRow("unquantized", source);
for (const method of flags.method) {
  if (!METHODS[method]) throw new Error(`--method is "${method}"; expected one of ${Object.keys(METHODS)}.`);
  const directory = mkdtempSync(join(tmpdir(), "longspan-"));
  try {
    await buildFolder(source, directory, METHODS[method]);
    await addRow(method, directory);
  } finally {
    rmSync(directory, { recursive: true });
  }
}
for (const directory of flags.directory) await addRow(directory, directory);

console.log("| Text | Method | MB | Perplexity | KL | Same top token |");
for (const textName of flags.text) {
  const text = readFileSync(new URL(`../../../fixtures/texts/${textName}.txt`, import.meta.url), "utf8");
  const models = rows.map(({ model }) => model);
  const evaluations = await evaluateModels(models, text, { maxTokens: 512 });
  for (const [index, { perplexity, klDivergence, topTokenAgreement }] of evaluations.entries()) {
    const { name, megabytes } = rows[index];
    const figures = [megabytes.toFixed(1), perplexity.toFixed(2), klDivergence.toFixed(4)];
    console.log(
      `| ${textName} | ${name} | ${figures.join(" | ")} | ${(100 * topTokenAgreement).toFixed(1)}% |`,
    );
    const limit = source === DEFAULT_MODEL ? LIMITS[name] : undefined;
    if (limit && !(klDivergence <= limit.klDivergence && megabytes <= limit.megabytes)) {
      console.error(`${name} exceeds its limits, ${JSON.stringify(limit)}, on ${textName}.`);
      process.exitCode = 1;
    }
  }
}
gpu.dispose();
