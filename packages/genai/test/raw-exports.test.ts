import { readdirSync, readFileSync } from "node:fs";
import { hostTensor, toNumbers } from "@longspan/ir";
import { type Gpu, Session } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { expectClose, getFixturePath } from "@longspan/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadGraph, loadModel } from "../src/node/index.js";

let gpu: Gpu;
beforeAll(async () => {
  gpu = await openGpu();
});
afterAll(() => gpu.dispose());

// The 20 tokens pass the windows of Gemma and Mistral, and Phi-3's LongRoPE threshold.
test.each(readdirSync(getFixturePath("exports")))(
  "%s is fused at load, and generates transformers' tokens",
  async (name) => {
    const { prompt, greedy } = JSON.parse(
      readFileSync(getFixturePath(`exports/${name}/expected.json`), "utf8"),
    );
    const model = await loadModel(getFixturePath(`exports/${name}`), { gpu });
    try {
      const { tokenIds } = await model.generate(prompt, {
        temperature: 0,
        ignoreEos: true,
        maxNewTokens: greedy.length,
      });
      expect(tokenIds).toEqual(greedy);
    } finally {
      model.dispose();
    }
  },
);

test.each(["phi3-dynamo", "phi3-dynamo-no-positions", "phi3-optimum"])(
  "%s has transformers' logits on both sides of the threshold",
  async (name) => {
    const { ids, logits, shortLogits } = JSON.parse(
      readFileSync(getFixturePath(`exports/${name}/expected.json`), "utf8"),
    );
    const model = await loadModel(getFixturePath(`exports/${name}`), { gpu, precision: "f32" });
    try {
      for (const [length, expected] of [
        [12, shortLogits],
        [13, logits],
        [20, logits],
      ]) {
        let actual = [];
        const processLogits = (row) => {
          actual = [...row];
        };
        await model.generate(ids.slice(0, length), { maxNewTokens: 1, processLogits });
        expectClose(actual, expected.slice(48 * (length - 1), 48 * length), 2e-4);
      }
    } finally {
      model.dispose();
    }
  },
);

test("a fused export handles right padding, and rejects left padding and holes", async () => {
  const { ids, logits } = JSON.parse(
    readFileSync(getFixturePath("exports/llama-dynamo/expected.json"), "utf8"),
  );
  const { model } = await loadGraph(getFixturePath("exports/llama-dynamo"));
  const caches = model.graph.inputs.filter(({ name }) => name.startsWith("past"));
  const session = await Session.create(gpu, model);
  const run = (mask) =>
    session.run({
      ...Object.fromEntries(caches.map(({ name }) => [name, hostTensor("float32", [1, 2, 0, 16], [])])),
      input_ids: hostTensor("int64", [1, 4], ids.slice(0, 4)),
      attention_mask: hostTensor("int64", [1, 4], mask),
    });
  try {
    expectClose(toNumbers((await run([1, 1, 1, 0])).logits).slice(0, 3 * 48), logits.slice(0, 3 * 48), 2e-4);
    await expect(run([0, 1, 1, 1])).rejects.toThrow(/"attention_mask".*left padding/);
    await expect(run([1, 0, 1, 1])).rejects.toThrow(/"attention_mask".*left padding/);
  } finally {
    session.dispose();
  }
});

test("the model builder's graph rejects left padding", async () => {
  const { model } = await loadGraph(getFixturePath("genai/llama-int4"));
  const caches = model.graph.inputs.filter(({ name }) => name.startsWith("past"));
  const session = await Session.create(gpu, model);
  const run = session.run({
    ...Object.fromEntries(caches.map(({ name }) => [name, hostTensor("float32", [2, 2, 0, 16], [])])),
    input_ids: hostTensor("int64", [2, 2], [3, 4, 5, 6]),
    attention_mask: hostTensor("int64", [2, 2], [1, 0, 0, 1]),
  });
  await expect(run.finally(() => session.dispose())).rejects.toThrow(
    /Row 1 of "attention_mask".*left padding/,
  );
});
