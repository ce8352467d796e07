/*
 * A model and its data are two files, and only one can be renamed at a time. So a data file that exists is never
 * written over while a model needs it: the new data takes a free name, and renaming the model file commits both.
 */
import { link, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Model } from "../graph/model.js";
import { loadModel } from "../proto/load.js";
import { type SplitModel, splitModel } from "../proto/save.js";
import { replaceFile, withTemporaryPath, writeFileAtomic, writeNewFile } from "./atomic-write.js";
import { withFileLock } from "./file-lock.js";
import { openFileSource, retainSources } from "./file-source.js";

export interface SaveOptions {
  /** Runs after the model is in place, and before any other save to `path` can commit: write small companion files here. */
  afterCommit?: () => Promise<void>;
}

/**
 * Saves a model, with its large tensors streamed into `PATH.data`. Whenever the process stops, `path` is the old model
 * or the new one, complete; so it may be the file that `model` came from. If another model holds that data file's name,
 * the data goes to `PATH.1.data`. Of concurrent saves to one path, the last to commit wins.
 */
export async function saveModelFile(model: Model, path: string, options: SaveOptions = {}): Promise<void> {
  const split = await splitModel(model);
  await withTemporaryPath(path, async (stagedData) => {
    if (split.dataBytes > 0) await writeNewFile(stagedData, split.data());
    await withFileLock(path, async () => {
      await replaceModel(split, path, stagedData);
      await options.afterCommit?.();
    });
  });
}

async function replaceModel(split: SplitModel, path: string, stagedData: string): Promise<void> {
  const directory = dirname(path);
  const existing = await readdir(directory);
  const replaced = await findOwnedDataFiles(path, existing);
  const defaultName = `${basename(path)}.data`;
  let dataName = defaultName;
  for (let n = 1; existing.includes(dataName); n++) dataName = `${basename(path)}.${n}.data`;

  await commitModel(split, path, stagedData, dataName);
  for (const name of replaced) await removeFile(join(directory, name));
  if (split.dataBytes > 0 && replaced.includes(defaultName))
    await renameData(split, path, dataName, defaultName);
}

async function commitModel(
  split: SplitModel,
  path: string,
  stagedData: string,
  dataName: string,
): Promise<void> {
  const dataPath = join(dirname(path), dataName);
  if (split.dataBytes > 0) await rename(stagedData, dataPath);
  try {
    await writeFileAtomic(path, split.model(dataName));
  } catch (error) {
    await rm(dataPath, { force: true });
    throw error;
  }
}

/** The data has both names until the model has switched. Without hard links it keeps the first, which is as valid. */
async function renameData(split: SplitModel, path: string, from: string, to: string): Promise<void> {
  const [fromPath, toPath] = [from, to].map((name) => join(dirname(path), name));
  try {
    await replaceFile(toPath, (temporary) => link(fromPath, temporary));
  } catch {
    return;
  }
  await writeFileAtomic(path, split.model(to));
  await rm(fromPath);
}

async function removeFile(path: string): Promise<void> {
  await retainSources(path);
  await rm(path, { force: true });
}

/** The data files that are named after the model at `path`, and that only it uses among `siblings`. */
async function findOwnedDataFiles(path: string, siblings: readonly string[]): Promise<string[]> {
  const name = basename(path);
  const isNamedAfter = (file: string): boolean =>
    file.startsWith(name) && /^(\.\d+)?\.data$/.test(file.slice(name.length));
  const owned = (await listDataFiles(path)).filter(isNamedAfter);
  if (owned.length === 0) return [];
  const others = siblings.filter((file) => file !== name && !/\.(data|tmp)$/.test(file));
  const shared = await Promise.all(others.map((file) => listDataFiles(join(dirname(path), file))));
  return owned.filter((file) => !shared.flat().includes(file));
}

/** None for a file that is missing or is not a model. */
async function listDataFiles(path: string): Promise<string[]> {
  const locations: string[] = [];
  const zeros = {
    size: Number.MAX_SAFE_INTEGER,
    read: async (_: number, length: number) => new Uint8Array(length),
  };
  const externalData = (location: string): typeof zeros => {
    locations.push(location);
    return zeros;
  };
  await openFileSource(path)
    .then((source) => loadModel(source, { externalData }))
    .catch(() => {});
  return locations;
}
