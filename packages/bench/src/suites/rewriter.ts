import { execFile, spawnSync } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { computeMinSpeedup, createMetricColumn } from "../harness/goals.js";
import { getMetric } from "../harness/results.js";
import { measureMs, ratio } from "../harness/statistics.js";
import {
  type Case,
  type Goal,
  LONGSPAN_NAME,
  type Runner,
  type Settings,
  type Suite,
} from "../harness/suite.js";

const EXPORT = fileURLToPath(
  new URL("../../../../fixtures/exports/llama-dynamo/model.onnx", import.meta.url),
);
const PYTHON = process.env.LONGSPAN_PYTHON ?? "python3";
const BASELINE = "onnxscript";
const [COMPARED_LAYERS, MAX_LAYERS] = [32, 128];

const BASELINE_SCRIPT = `
import sys, time
import onnx_ir
from onnxscript.rewriter.ort_fusions import optimize_for_ort
model = onnx_ir.load(sys.argv[1])
start = time.perf_counter()
model, _ = optimize_for_ort(model)
elapsed = time.perf_counter() - start
print(1000 * elapsed, len(model.graph), sum(node.op_type == "GroupQueryAttention" for node in model.graph))
`;

function hasBaseline(): boolean {
  const probe = "import importlib.util, sys; sys.exit(importlib.util.find_spec('onnxscript') is None)";
  return spawnSync(PYTHON, ["-c", probe]).status === 0;
}

async function openLongspan(layers: number): Promise<Runner> {
  const [{ optimize }, { createDeepExport }] = await Promise.all([
    import("@longspan/rewriter"),
    import("../workloads/deep-export.js"),
  ]);
  let fusedCount = 0;
  return {
    async run() {
      const { model, getMatrixBytesRead } = await createDeepExport(EXPORT, layers);
      const ms = await measureMs(() => optimize(model));
      fusedCount = model.graph.nodes.filter(({ opType }) => opType === "GroupQueryAttention").length;
      return {
        metrics: { ms, nodes: model.graph.nodeCount, bytesRead: getMatrixBytesRead() },
        note: `${fusedCount} GQA`,
      };
    },
    output: () => [fusedCount],
  };
}

async function openBaseline(file: string): Promise<Runner> {
  return {
    async run() {
      const { stdout } = await promisify(execFile)(PYTHON, ["-c", BASELINE_SCRIPT, file]);
      const [ms, nodes, fusedCount] = stdout.trim().split(/\s+/).slice(-3).map(Number);
      return { metrics: { ms, nodes }, note: `${fusedCount} GQA` };
    },
  };
}

function createLayersCase(layers: number, { cacheDirectory, mode }: Settings): Case {
  const file = join(cacheDirectory, `raw-export-${layers}.onnx`);
  const isCompared = layers === COMPARED_LAYERS && hasBaseline();
  async function prepare(): Promise<void> {
    const [{ saveModelFile }, { createDeepExport }] = await Promise.all([
      import("@longspan/ir/node"),
      import("../workloads/deep-export.js"),
    ]);
    await mkdir(cacheDirectory, { recursive: true });
    await saveModelFile((await createDeepExport(EXPORT, layers)).model, file);
  }
  return {
    name: `${layers} layers`,
    parameters: { layers },
    prepare: isCompared ? prepare : undefined,
    backends: {
      [LONGSPAN_NAME]: () => openLongspan(layers),
      ...(isCompared && { [BASELINE]: () => openBaseline(file) }),
    },
    oracle: async () => (output) =>
      output[0] === layers ? undefined : `fused ${output[0]} of ${layers} layers`,
    rounds: mode === "quick" ? 1 : 3,
    warmUp: "skip",
    process: "per-round",
  };
}

export const suite: Suite = {
  title: "Optimizing a raw export",
  description:
    "A dynamo export of Llama, deepened by repeating a layer, is rewritten once in a fresh process; loading is not timed. " +
    "onnxscript's `optimize_for_ort` runs where `python3`, or the interpreter named by `LONGSPAN_PYTHON`, has it.",
  cases: (settings) =>
    (settings.mode === "quick" ? [COMPARED_LAYERS, MAX_LAYERS] : [8, COMPARED_LAYERS, 64, MAX_LAYERS]).map(
      (layers) => createLayersCase(layers, settings),
    ),
  columns: [
    createMetricColumn("ms", "ms"),
    createMetricColumn("nodes left", "nodes"),
    createMetricColumn("matrix bytes read", "bytesRead"),
  ],
  compare: "ms",
  goals(results): Goal[] {
    const getMetricAtDepth = (layers: number, metric: string): number | undefined =>
      getMetric(
        results.find(({ parameters }) => parameters.layers === layers),
        LONGSPAN_NAME,
        metric,
      );
    const getMsPerLayer = (layers: number): number | undefined =>
      ratio(getMetricAtDepth(layers, "ms"), layers);
    return [
      {
        name: `Optimizing ${COMPARED_LAYERS} layers, against onnxscript`,
        ...computeMinSpeedup(results, "ms", BASELINE),
        threshold: 5,
      },
      {
        name: `Time per layer at ${MAX_LAYERS} layers, against ${COMPARED_LAYERS}`,
        value: ratio(getMsPerLayer(MAX_LAYERS), getMsPerLayer(COMPARED_LAYERS)),
        bound: "at most",
        threshold: 1.5,
        unit: "×",
      },
      {
        name: "Bytes of matrices read while optimizing",
        value: getMetricAtDepth(COMPARED_LAYERS, "bytesRead"),
        bound: "at most",
        threshold: 0,
      },
    ];
  },
};
