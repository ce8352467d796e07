import { readdirSync, readFileSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = resolve(fileURLToPath(import.meta.url), "../../../..");
export const PACKAGES = join(ROOT, "packages");

export interface Manifest {
  name: string;
  version: string;
  private?: boolean;
  exports?: Record<string, unknown>;
  dependencies?: Record<string, string>;
}

/** `name` is a directory of packages/. */
export function readManifest(name: string): Manifest {
  return JSON.parse(readFileSync(join(PACKAGES, name, "package.json"), "utf8"));
}

export function listPublicPackages(): string[] {
  return readdirSync(PACKAGES).filter((name) => !readManifest(name).private);
}

const GENERATED = /(^|\/)(\.git|\.turbo|node_modules|dist|tarballs|bench-results|docs\/api)$/;

/** The files under `directory` that no tool generated, from the root and with forward slashes. */
export function listRepositoryFiles(directory = ""): string[] {
  return readdirSync(join(ROOT, directory), { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(directory, entry.name);
    if (GENERATED.test(path)) return [];
    return entry.isDirectory() ? listRepositoryFiles(path) : [path];
  });
}

export function readText(path: string): string {
  return readFileSync(join(ROOT, path), "utf8");
}
