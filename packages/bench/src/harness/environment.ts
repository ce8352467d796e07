import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { findAdapter, getNoAdapterHint } from "@longspan/runtime/node";
import type { Environment } from "./results.js";

const VERSIONED_PACKAGES = [
  "@longspan/runtime",
  "webgpu",
  "onnxruntime-node",
  "onnxruntime-web",
  "@huggingface/transformers",
];

/** The directory of a package as resolved from `from`. Most do not export their package.json. */
export function findPackageDirectory(name: string, from: string = import.meta.url): string | undefined {
  return createRequire(from)
    .resolve.paths(name)
    ?.map((directory) => join(directory, name))
    .find((directory) => existsSync(join(directory, "package.json")));
}

/** Also chooses the driver, which child processes inherit: every backend gets the same adapter. */
export async function describeEnvironment(): Promise<Environment> {
  const found = await findAdapter();
  if (!found) throw new Error(`The benchmark needs a WebGPU adapter. ${getNoAdapterHint()}`);
  const { info, features } = found.adapter;
  const versions: Record<string, string> = { node: process.versions.node };
  for (const name of VERSIONED_PACKAGES) {
    const directory = findPackageDirectory(name);
    if (directory) versions[name] = JSON.parse(readFileSync(join(directory, "package.json"), "utf8")).version;
  }
  return {
    date: new Date().toISOString().slice(0, 10),
    adapter: `${info.device}, ${info.description}`,
    adapterKind: info.isFallbackAdapter ? "software" : "hardware",
    features: ["shader-f16", "subgroups", "timestamp-query"].filter((feature) => features.has(feature)),
    host: `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`,
    versions,
  };
}
