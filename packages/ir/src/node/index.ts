export { type FileContents, isProcessRunning, replaceFile, writeFileAtomic } from "./atomic-write.js";
export { toReadError, toWriteError } from "./file-errors.js";
export { openFileSource } from "./file-source.js";
export { loadModelFile } from "./load-file.js";
export { resolveInsideDirectory } from "./resolve-inside.js";
export { type SaveOptions, saveModelFile } from "./save-file.js";
