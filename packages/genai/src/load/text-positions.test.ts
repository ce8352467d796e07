import { join } from "node:path";
import { saveModelFile } from "@longspan/ir/node";
import { expectClose, getFixturePath } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";
import { createOracleSession, ort } from "@longspan/testing/oracle";
import { expect, test } from "vitest";
import { computeOracleLogits, readCases } from "../../test/cases.js";
import { loadGraph } from "../node/index.js";

test("the model builder's Qwen3.5 export rotates inside attention, and gives the same logits on text", async () => {
  const directory = getFixturePath("genai/qwen3_5-int4");
  const { model } = await loadGraph(directory);
  expect(model.graph.nodes.filter(({ operator }) => operator.includes("Rotary"))).toEqual([]);
  const convertedPath = join(createTempDirectory(), "model.onnx");
  await saveModelFile(model, convertedPath);

  const { prompt } = readCases("checkpoints/qwen3_5")[2];
  const positions = BigInt64Array.from({ length: 3 * prompt.length }, (_, index) =>
    BigInt(index % prompt.length),
  );
  // The export leaves its head size symbolic.
  const emptyCache = new ort.Tensor("float32", [], [1, 1, 0, 64]);
  const caches = { "past_key_values.1.key": emptyCache, "past_key_values.1.value": emptyCache };
  const expected = await computeOracleLogits(
    await createOracleSession(join(directory, "model.onnx")),
    prompt,
    {
      ...caches,
      position_ids: new ort.Tensor("int64", positions, [3, 1, prompt.length]),
    },
  );
  const actual = await computeOracleLogits(await createOracleSession(convertedPath), prompt, caches);
  expectClose(actual[prompt.length - 1], expected[prompt.length - 1], 5e-4);
});
