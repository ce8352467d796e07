// The real model, downloaded by name into the user's Hugging Face cache (270 MB, once).
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { getFixturePath } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";
import { createOracleSession } from "@longspan/testing/oracle";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildFolder, type LanguageModel, loadModel } from "../src/node/index.js";
import { argmax, computeOracleLogits } from "./cases.js";

// At this size, lavapipe's optimizer saves more time than it takes.
delete process.env.GALLIVM_PERF;

const NAME = "HuggingFaceTB/SmolLM2-135M-Instruct";
const TIMEOUT_MS = 900_000;

const generations: { prompt: string; promptIds: number[]; tokens: number[]; text: string }[] = JSON.parse(
  readFileSync(getFixturePath("checkpoints/smollm2.json"), "utf8"),
);

describe("on WebGPU", () => {
  let model: LanguageModel;
  beforeAll(async () => {
    model = await loadModel(NAME);
  }, TIMEOUT_MS);
  afterAll(() => model?.dispose());

  test.each(generations)(
    "greedy tokens equal transformers' after $promptIds.length prompt tokens",
    async ({ prompt, promptIds, tokens, text }) => {
      const result = await model.generate([{ role: "user", content: prompt }], {
        maxNewTokens: tokens.length,
      });
      expect(result).toMatchObject({ tokenIds: tokens, text, stats: { promptTokens: promptIds.length } });
    },
    TIMEOUT_MS,
  );
});

test(
  "ONNX Runtime gives the same greedy tokens from the built directory",
  async () => {
    const directory = createTempDirectory();
    await buildFolder(NAME, directory);
    const session = await createOracleSession(join(directory, "model.onnx"));
    for (const { promptIds, tokens } of generations) {
      const logits = await computeOracleLogits(session, [...promptIds, ...tokens]);
      expect(logits.slice(promptIds.length - 1, -1).map(argmax)).toEqual(tokens);
    }
    await session.release();
  },
  TIMEOUT_MS,
);
