import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildFolder, loadModel } from "@longspan/genai/node";
import { openGpu } from "@longspan/runtime/node";
import { getFixturePath } from "@longspan/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { nonParametricLayerNorm } from "./layer-norm.js";
import { olmo } from "./olmo.js";

const CHECKPOINT = getFixturePath("extension/olmo");
const CASES = JSON.parse(readFileSync(join(CHECKPOINT, "expected.json"), "utf8"));
const extensions = { families: [olmo], operators: [nonParametricLayerNorm] };
const gpu = await openGpu();
afterAll(() => gpu.dispose());

async function expectOracleTokens(source, options) {
  const model = await loadModel(source, { ...options, gpu });
  onTestFinished(() => model.dispose());
  const results = await Promise.all(
    CASES.map(({ prompt, tokens }) =>
      model.generate(prompt, { maxNewTokens: tokens.length, temperature: 0 }),
    ),
  );
  expect(results.map(({ tokenIds }) => tokenIds)).toEqual(CASES.map(({ tokens }) => tokens));
}

test("an OLMo checkpoint generates transformers' tokens", async () => {
  await expectOracleTokens(CHECKPOINT, extensions);
});

test("its ONNX export needs the operator but not the family", async () => {
  const directory = mkdtempSync(join(tmpdir(), "olmo-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const { opsets } = await buildFolder(CHECKPOINT, directory, extensions);
  expect(opsets.get("com.example")).toBe(1);
  await expectOracleTokens(directory, { operators: extensions.operators });
});

test.each([
  ["family", { operators: extensions.operators }, "unsupported-model", '"model_type" is "olmo"'],
  ["operator", { families: [olmo] }, "unsupported-operator", "com.example.NonParametricLayerNorm"],
])("loading without the %s names what is missing", async (_, options, code, message) => {
  await expect(loadModel(CHECKPOINT, { ...options, gpu })).rejects.toMatchObject({
    code,
    message: expect.stringContaining(message),
  });
});
