import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createEngine, type Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { expectClose, getFixturePath, Random } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";
import { createOracleSession } from "@longspan/testing/oracle";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { argmax, computeOracleLogits } from "../../test/cases.js";
import { byteTokenizer, ToyEngine } from "../../test/toy-engine.js";
import { buildFolder, LanguageModel, loadModel, type NodeLoadOptions } from "../node/index.js";
import { evaluateModels } from "./evaluate.js";
import { splitIntoWindows } from "./windows.js";

let gpu: Gpu;
beforeAll(async () => {
  gpu = await openGpu();
});
afterAll(() => gpu.dispose());

/** With chunks shorter than a window, so that the logits of several submissions are joined. */
async function openModel(source: string, options: NodeLoadOptions = {}) {
  const model = await loadModel(source, {
    ...options,
    createEngine: (graph, engineOptions) =>
      createEngine(gpu, graph, { ...engineOptions, chunkSize: 16, precision: "f32" }),
  });
  onTestFinished(() => model.dispose());
  return model;
}

function computeSoftmax(logits: ArrayLike<number>): number[] {
  const weights = Array.from(logits, Math.exp);
  const sum = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / sum);
}

const computeMean = (values: number[]) => values.reduce((a, b) => a + b) / values.length;

// phi3 has LongRoPE from 32 positions on, which only the first window passes.
test.each(["llama", "phi3"])("the figures for %s follow from ONNX Runtime's logits", async (family) => {
  const checkpoint = getFixturePath(`checkpoints/${family}`);
  const models = [await openModel(checkpoint), await openModel(checkpoint, { quantize: "q4" })];
  const ids = Array.from(new Random(3).floats(60), (value) => Math.floor(Math.abs(value) * 90));
  const windows = [ids.slice(0, 41), ids.slice(41)];
  const nextIds = windows.flatMap((window) => window.slice(1));
  const probabilities: number[][][] = [];
  for (const quantize of [undefined, "q4"] as const) {
    const directory = createTempDirectory();
    await buildFolder(checkpoint, directory, { quantize });
    const session = await createOracleSession(join(directory, "model.onnx"));
    const rows = [];
    for (const window of windows) rows.push(...(await computeOracleLogits(session, window)).slice(0, -1));
    probabilities.push(rows.map(computeSoftmax));
  }

  const evaluations = await evaluateModels(models, ids, { windowLength: 41 });

  const [reference] = probabilities;
  for (const [index, rows] of probabilities.entries()) {
    const divergences = rows.map((q, row) =>
      reference[row].reduce((sum, p, id) => sum + p * Math.log(p / q[id]), 0),
    );
    const { tokenCount, perplexity, klDivergence, topTokenAgreement } = evaluations[index];
    expect(tokenCount).toBe(58);
    expect(Math.log(perplexity)).toBeCloseTo(
      -computeMean(rows.map((q, row) => Math.log(q[nextIds[row]]))),
      3,
    );
    expect(klDivergence).toBeCloseTo(computeMean(divergences), 3);
    expect(topTokenAgreement).toBe(
      computeMean(rows.map((q, row) => Number(argmax(q) === argmax(reference[row])))),
    );
  }
  expect(evaluations[1].klDivergence).toBeGreaterThan(0.002);
});

test.each(["llama-optimum", "gemma2-dynamo"])(
  "the raw export %s gives transformers' logits at every position",
  async (name) => {
    const { ids, logits } = JSON.parse(readFileSync(getFixturePath(`exports/${name}/expected.json`), "utf8"));
    const { engine } = await openModel(getFixturePath(`exports/${name}`));
    expectClose(await engine.allLogits(engine.createCache("short"), ids), logits, 2e-3);
  },
);

test("reads at most 64 MiB of logits at a time, and frees its caches after an abort", async () => {
  const [engine, controller] = [new ToyEngine({ vocabSize: 2 ** 21 + 1 }), new AbortController()];
  const rowCounts: number[] = [];
  const allLogits = async (_cache, ids) => {
    if (rowCounts.push(ids.length) === 1) controller.abort(new Error("Aborted"));
    return new Float32Array(ids.length * engine.vocabSize);
  };
  const model = new LanguageModel({ engine: Object.assign(engine, { allLogits }) });
  await expect(evaluateModels([model], new Array(100).fill(1), controller)).rejects.toThrow("Aborted");
  expect([rowCounts, engine.caches.size]).toEqual([[4], 0]);
});

test("rejects different vocabularies, a text of one token and a window longer than the context", async () => {
  const [first, second] = [50, 51].map(
    (vocabSize) => new LanguageModel({ engine: new ToyEngine({ vocabSize }) }),
  );
  await expect(evaluateModels([first, second], [1, 2])).rejects.toThrow("[50, 51]");
  await expect(evaluateModels([first], [1])).rejects.toThrow("1 tokens");
  await expect(evaluateModels([first], [1, 50])).rejects.toMatchObject({ code: "invalid-token" });
  await expect(evaluateModels([first], [1, 2], { windowLength: 5000 })).rejects.toThrow("windowLength");
});

test("starts each window with the BOS token, and appends no EOS token", () => {
  const encode = (text: string, { addSpecialTokens = true } = {}) =>
    addSpecialTokens ? [1, ...byteTokenizer.encode(text), 2] : byteTokenizer.encode(text);
  const model = { tokenizer: { ...byteTokenizer, encode }, contextLength: 100 };
  expect(splitIntoWindows("abcdefg", model, { windowLength: 3, maxTokens: 5 })).toEqual([
    [1, 97, 98],
    [1, 99, 100],
    [1, 101],
  ]);
});
