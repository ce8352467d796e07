import { openFileSource } from "@longspan/ir/node";
import { type JsonFile, parseJson, readJson, readSourceText } from "../files/json.js";
import { withRepository } from "./open-folder.js";

/** Parses a config file. Throws `invalid-config` unless it holds a JSON object. */
export async function readConfigFile(path: string): Promise<JsonFile> {
  return parseJson(await readSourceText(await openFileSource(path), path), path);
}

/** The `config.json`, or else the `genai_config.json`, that belongs to a local `.onnx` file. */
export function readAdjacentConfig(modelPath: string): Promise<JsonFile | undefined> {
  return withRepository(
    modelPath,
    {},
    async ({ folder }) => (await readJson(folder, "config.json")) ?? readJson(folder, "genai_config.json"),
  );
}
