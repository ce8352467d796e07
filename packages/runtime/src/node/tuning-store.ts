import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { writeFileAtomic } from "@longspan/ir/node";
import type { TuningStore } from "../gpu/tuning-record.js";
import { getCacheDirectory } from "./vulkan-driver.js";

/** One JSON file for each adapter, by default in `longspan/tuning` under the user's cache directory. */
export function createFileTuningStore(directory = join(getCacheDirectory(), "tuning")): TuningStore {
  const getPath = (key: string): string =>
    join(directory, `${createHash("sha256").update(key).digest("hex").slice(0, 16)}.json`);
  return {
    read: (key) => readFile(getPath(key), "utf8"),
    write: (key, text) => writeFileAtomic(getPath(key), text),
  };
}
