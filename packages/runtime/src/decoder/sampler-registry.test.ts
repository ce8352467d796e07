import { readFileSync } from "node:fs";
import { loadModelFile } from "@longspan/ir/node";
import { getFixturePath } from "@longspan/testing";
import { expect, onTestFinished, test } from "vitest";
import { useGpu } from "../../test/gpu.js";
import { createEngine } from "./gpu-engine.js";

const getGpu = useGpu("full");

test("queued steps are undone by a rewind and a truncation, and one pass verifies a draft", async () => {
  const [{ prompt, tokens }] = JSON.parse(
    readFileSync(getFixturePath("genai/llama-int4/expected.json"), "utf8"),
  );
  const engine = await createEngine(
    getGpu(),
    await loadModelFile(getFixturePath("genai/llama-int4/model.onnx")),
  );
  onTestFinished(() => engine.dispose());
  const entry = { cache: engine.createCache(), sampler: engine.createSampler({}, prompt) };

  // Nothing is awaited in between. The third step appends a wrong id, and is then undone.
  const wrongId = (tokens[1] + 1) % engine.vocabSize;
  const calls = [
    engine.step([{ ...entry, ids: prompt }]),
    engine.step([entry]),
    engine.step([{ ...entry, ids: [wrongId] }]),
  ];
  entry.cache.rewind(prompt.length + 1);
  calls.push(entry.sampler.truncate(prompt.length + 2), engine.step([entry]));
  expect((await Promise.all(calls)).at(-1)).toEqual([{ id: tokens[2] }]);

  const logits = await engine.allLogits(entry.cache, tokens.slice(2, 6));
  const verified = [0, 1, 2, 3].map((position) => {
    const scores = logits.subarray(position * engine.vocabSize, (position + 1) * engine.vocabSize);
    return scores.indexOf(Math.max(...scores));
  });
  expect(verified).toEqual(tokens.slice(3, 7));
  await expect(entry.sampler.truncate(prompt.length + 4)).rejects.toMatchObject({ code: "invalid-input" });
});
