import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { openFolder } from "../node/open-folder.js";
import { readConfigs } from "./configs.js";
import { chooseLayout } from "./layout.js";

const EXPORTS = ["", "_fp16", "_q4", "_q4f16", "_int8"].map((suffix) => `onnx/model${suffix}.onnx`);

/** The layout of a directory of empty files and a config. `source` is a path in it. */
async function chooseLayoutPath(files: string[], config: object = {}, variant?: string, source = "") {
  const root = createTempDirectory();
  for (const path of files) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), "");
  }
  writeFileSync(join(root, "model" in config ? "genai_config.json" : "config.json"), JSON.stringify(config));
  const opened = openFolder(join(root, source));
  const layout = await chooseLayout(
    opened.folder,
    await readConfigs(opened.folder),
    variant ?? opened.variant,
  );
  return layout.kind === "checkpoint" ? "checkpoint" : layout.path;
}

test("selects a checkpoint before its exports, if a graph can be built for it", async () => {
  expect(await chooseLayoutPath([...EXPORTS, "model.safetensors"], { model_type: "llama" })).toBe(
    "checkpoint",
  );
  expect(await chooseLayoutPath([...EXPORTS, "model.safetensors"], { model_type: "gpt2" })).toBe(
    "onnx/model.onnx",
  );
});

test("selects the export at the checkpoint's precision, then the most precise", async () => {
  expect(await chooseLayoutPath(EXPORTS, { torch_dtype: "bfloat16" })).toBe("onnx/model_fp16.onnx");
  expect(await chooseLayoutPath(EXPORTS, { dtype: "float32" })).toBe("onnx/model.onnx");
  expect(await chooseLayoutPath(EXPORTS.slice(2))).toBe("onnx/model_q4f16.onnx");
  expect(await chooseLayoutPath(["model.onnx"])).toBe("model.onnx");
  await expect(chooseLayoutPath(["onnx/model_int8.onnx"])).rejects.toMatchObject({ code: "model-not-found" });
});

test("selects the requested variant or file", async () => {
  const files = [...EXPORTS, "model.safetensors", "other.onnx"];
  const config = { model_type: "llama" };
  expect(await chooseLayoutPath(files, config, "q4")).toBe("onnx/model_q4.onnx");
  expect(await chooseLayoutPath(files, config, "other.onnx")).toBe("other.onnx");
  expect(await chooseLayoutPath(files, config, undefined, "onnx/model_q4.onnx")).toBe("onnx/model_q4.onnx");
  await expect(chooseLayoutPath(files, config, "q3")).rejects.toThrow(
    "This model has: safetensors, fp32, fp16, q4f16, q4.",
  );
});

test("follows genai_config.json, and rejects a pipeline", async () => {
  expect(await chooseLayoutPath(EXPORTS, { model: { decoder: { filename: "phi.onnx" } } })).toBe("phi.onnx");
  const pipeline = { model: { decoder: { pipeline: [{}] } } };
  await expect(chooseLayoutPath([], pipeline)).rejects.toMatchObject({ code: "unsupported-model" });
});
