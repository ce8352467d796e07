import { dirname } from "node:path";
import type { Model } from "../graph/model.js";
import { loadModel } from "../proto/load.js";
import { openFileSource } from "./file-source.js";
import { resolveInsideDirectory } from "./resolve-inside.js";

/** Loads an `.onnx` file and its external data, which must be in its directory. Large tensors are read lazily. */
export async function loadModelFile(path: string): Promise<Model> {
  return loadModel(await openFileSource(path), {
    name: path,
    externalData: async (location) => openFileSource(await resolveInsideDirectory(dirname(path), location)),
  });
}
