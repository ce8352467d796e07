import type { Gpu } from "@longspan/runtime";
import { createRandomPrompts } from "../backends/generation-case.js";
import { type Generator, timeGeneration } from "../backends/generator.js";
import { createMetricColumn } from "../harness/goals.js";
import { getMetric } from "../harness/results.js";
import { median, ratio } from "../harness/statistics.js";
import {
  type Case,
  LONGSPAN_NAME,
  type Runner,
  type Sample,
  type Settings,
  type Suite,
} from "../harness/suite.js";
import { getModelDirectory } from "../models/model-directory.js";

/** Long enough for attention to split its keys, which maximizes its dispatch count. */
const PROMPT_LENGTH = 4200;
const TOKEN_COUNT = 200;
const LAYER_COUNTS = [2, 30];
/** Phi-4-mini's depth. Its rows are multiples of 256 bytes, as real models' are, so a batch slices them without copies. */
const DEEP_LAYOUT = "layers=32,hidden=128,mlp=128,heads=4,kvHeads=2,headSize=16,context=32768";
const PREFILL_LENGTHS = [128, 3584, 16384];
const BATCH = { batchSize: 8, promptLength: 1000 };

/** The timer records and submits `count` empty dispatches, each with its pipeline and bind group, and returns ms. */
function createEmptyDispatchTimer(gpu: Gpu, count: number): () => number {
  const { device } = gpu;
  const code = (id: number): string => /* wgsl */ `
    @group(0) @binding(0) var<storage, read_write> x: u32;
    @compute @workgroup_size(1) fn main() { x = ${id}u; }`;
  const pipelines = [0, 1].map((id) =>
    device.createComputePipeline({
      layout: "auto",
      compute: { module: device.createShaderModule({ code: code(id) }) },
    }),
  );
  const entries = [{ binding: 0, resource: { buffer: gpu.createBuffer("x", 4) } }];
  const groups = Array.from({ length: count }, (_, index) =>
    device.createBindGroup({ layout: pipelines[index % 2].getBindGroupLayout(0), entries }),
  );
  return () => {
    const start = performance.now();
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    for (let index = 0; index < count; index++) {
      pass.setPipeline(pipelines[index % 2]);
      pass.setBindGroup(0, groups[index]);
      pass.dispatchWorkgroups(1);
    }
    pass.end();
    device.queue.submit([encoder.finish()]);
    return performance.now() - start;
  };
}

type OpenedGenerator = Generator & { gpu: Gpu };

async function measureDecode(generator: OpenedGenerator, prompts: number[][]): Promise<Sample["metrics"]> {
  const { metrics } = await timeGeneration(generator, prompts, TOKEN_COUNT);
  const emptyMs = median(
    Array.from({ length: TOKEN_COUNT }, createEmptyDispatchTimer(generator.gpu, metrics.dispatches)),
  );
  const { dispatches, p50, bytesRead } = metrics;
  return { dispatches, p50, bytesRead, emptyMs, overEmpty: p50 / emptyMs };
}

/** Two unrelated prompts, of a length that no earlier round had. The second finds the plans of the first. */
async function measurePrefill(
  generator: OpenedGenerator,
  length: number,
  round: number,
): Promise<Sample["metrics"]> {
  const timeFirstToken = async (seed: number): Promise<number> =>
    (await timeGeneration(generator, createRandomPrompts(seed, length - round), 2)).metrics.firstTokenMs;
  return { newLengthMs: await timeFirstToken(2 * round), knownLengthMs: await timeFirstToken(2 * round + 1) };
}

function createHostCase(
  settings: Settings,
  name: string,
  layout: string,
  measure: (generator: OpenedGenerator, round: number) => Promise<Sample["metrics"]>,
): Case {
  const prepare = (): Promise<string> => getModelDirectory(settings, `synthetic:smollm2:${layout}`, "q4");
  const open = async (): Promise<Runner> => {
    const { openLongspan } = await import("../backends/longspan-node.js");
    const generator = await openLongspan(await prepare(), { dawnFlags: ["backend=null"] });
    let round = 0;
    return { run: async () => ({ metrics: await measure(generator, round++) }) };
  };
  return { name, prepare, backends: { [LONGSPAN_NAME]: open } };
}

function createCases(settings: Settings): Case[] {
  return [
    ...LAYER_COUNTS.map((layers) =>
      createHostCase(
        settings,
        `${layers} layers`,
        `layers=${layers},hidden=128,mlp=128,heads=3,kvHeads=1,headSize=32`,
        (generator) => measureDecode(generator, createRandomPrompts(0, PROMPT_LENGTH)),
      ),
    ),
    createHostCase(settings, `32 layers, batch of ${BATCH.batchSize}`, DEEP_LAYOUT, (generator) =>
      measureDecode(generator, createRandomPrompts(0, BATCH.promptLength, BATCH.batchSize)),
    ),
    ...PREFILL_LENGTHS.map((length) =>
      createHostCase(settings, `32 layers, prompt of ${length}`, DEEP_LAYOUT, (generator, round) =>
        measurePrefill(generator, length, round),
      ),
    ),
  ];
}

export const suite: Suite = {
  title: "Host time",
  description:
    "Decoding at 4,200 tokens on Dawn's null backend, which runs nothing, compared with recording and submitting as many empty dispatches. The batch decodes at 1,000 tokens. A prompt is timed to its first token in a new cache, with a length that is new to the model and then again. The model has the default's vocabulary and narrow layers, since that backend holds only 512 MiB.",
  cases: createCases,
  columns: [
    createMetricColumn("Dispatches", "dispatches"),
    createMetricColumn("Token ms", "p50"),
    createMetricColumn("Empty dispatches ms", "emptyMs"),
    createMetricColumn("Ratio", "overEmpty"),
    createMetricColumn("Bytes read", "bytesRead"),
    createMetricColumn("New length ms", "newLengthMs"),
    createMetricColumn("Known length ms", "knownLengthMs"),
  ],
  goals(results) {
    const [shallow, deep] = LAYER_COUNTS.map((layers) =>
      results.find(({ name }) => name === `${layers} layers`),
    );
    const [shallowCount = Number.NaN, deepCount = Number.NaN] = [shallow, deep].map((result) =>
      getMetric(result, LONGSPAN_NAME, "dispatches"),
    );
    return [
      {
        name: "Dispatches per layer in decode",
        value: ratio(deepCount - shallowCount, LAYER_COUNTS[1] - LAYER_COUNTS[0]),
        bound: "at most",
        threshold: 7,
      },
      {
        name: "Host time per token over that of empty dispatches",
        value: getMetric(deep, LONGSPAN_NAME, "overEmpty"),
        bound: "at most",
        threshold: 3,
        target: 1.3,
        unit: "×",
        note: deep?.name,
      },
    ];
  },
};
