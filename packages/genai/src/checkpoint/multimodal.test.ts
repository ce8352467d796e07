import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expectClose } from "@longspan/testing";
import { copyFixture } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { readCases } from "../../test/cases.js";
import { createTestEngine } from "../../test/family-suite.js";
import { readConfigs } from "../load/configs.js";
import { loadGraph, openFolder } from "../node/index.js";

/**
 * The Gemma 3 fixture as the decoder of a multimodal checkpoint. Its shard has a skipped tensor of an unsupported dtype,
 * and the shard of the other skipped tensors does not exist.
 */
function createMultimodalCheckpoint(prefix: string, outerConfig = {}, textConfig = {}): string {
  const directory = copyFixture("checkpoints/gemma3");
  const file = readFileSync(join(directory, "model.safetensors"));
  const dataStart = 8 + Number(file.readBigUInt64LE());
  const { __metadata__, ...tensors } = JSON.parse(file.toString("utf8", 8, dataStart));
  const header = {
    ...Object.fromEntries(
      Object.entries(tensors).map(([name, entry]) => [name.replace("model.", prefix), entry]),
    ),
    "vision_tower.position_ids": { dtype: "I64", shape: [1], data_offsets: [0, 8] },
  };
  const text = Buffer.from(JSON.stringify(header));
  const length = Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer);
  writeFileSync(join(directory, "text.safetensors"), Buffer.concat([length, text, file.subarray(dataStart)]));
  rmSync(join(directory, "model.safetensors"));

  const skippedNames = ["model.visual.a", "model.audio_tower.a", "multi_modal_projector.a", "mtp.fc.weight"];
  const weight_map = Object.fromEntries([
    ...Object.keys(header).map((name) => [name, "text.safetensors"]),
    ...skippedNames.map((name) => [name, "absent.safetensors"]),
  ]);
  writeFileSync(join(directory, "model.safetensors.index.json"), JSON.stringify({ weight_map }));
  const text_config = { ...JSON.parse(readFileSync(join(directory, "config.json"), "utf8")), ...textConfig };
  writeFileSync(
    join(directory, "config.json"),
    JSON.stringify({ model_type: "gemma3", text_config, ...outerConfig }),
  );
  return directory;
}

test.each(["language_model.model.", "model.language_model."])(
  "runs the decoder under %s, and opens no shard that has only skipped tensors",
  async (prefix) => {
    const { prompt, logits } = readCases("checkpoints/gemma3")[2];
    const engine = await createTestEngine(createMultimodalCheckpoint(prefix));
    expectClose(await engine.logits(engine.createCache(), prompt), logits, 5e-4);
  },
);

test("takes the token ids from text_config, and its missing keys from the defaults", async () => {
  const missingKeys = { model_type: undefined, max_position_embeddings: undefined };
  const directory = createMultimodalCheckpoint("model.language_model.", { bos_token_id: 7 }, missingKeys);
  expect((await loadGraph(directory)).options.contextLength).toBe(131072);
  const { transformers } = await readConfigs(openFolder(directory).folder);
  expect(transformers).toMatchObject({ bos_token_id: 7, eos_token_id: 2 });
});

test.each([
  [{ quantization_config: { quant_method: "fp8" } }, {}, "unsupported-model", '"quantization_config"'],
  [{ tie_word_embeddings: false }, {}, "invalid-checkpoint", '"lm_head.weight" is missing'],
  [{ text_config: null }, {}, "invalid-config", '"text_config" is missing'],
  [{ model_type: "paligemma" }, {}, "unsupported-model", '"model_type" is "paligemma"'],
  [{}, { model_type: "gpt2" }, "unsupported-model", '"text_config.model_type" is "gpt2"'],
])("rejects %j with %j in text_config", async (outerConfig, textConfig, code, cause) => {
  const directory = createMultimodalCheckpoint("model.language_model.", outerConfig, textConfig);
  await expect(loadGraph(directory)).rejects.toMatchObject({ code, message: expect.stringContaining(cause) });
});
