import { existsSync, readFileSync, realpathSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join, relative } from "node:path";
import { findPackageDirectory } from "../harness/environment.js";

const ROOT_PACKAGES = [
  "packages/bench",
  "packages/cli",
  "node_modules/vitest",
  "node_modules/fast-check",
  "node_modules/vite",
  "node_modules/rolldown",
  "node_modules/magic-string",
  "packages/kernels-webgpu/node_modules/@longspan/testing",
];
const PACKAGE_ENTRIES = ["package.json", "bin", "dist", "src", "test", "tsconfig.json", "vitest.config.ts"];
const ROOT_FILES = [
  "package.json",
  "tsconfig.base.json",
  "LICENSE",
  "tools/build",
  "fixtures/exports/llama-dynamo",
  "fixtures/indexer",
  "fixtures/weights",
];

/** The browser's baselines, and packages that only a bundler or an installer needs. */
const EXCLUDED_PACKAGES =
  /^(@huggingface\/transformers|onnxruntime-web|playwright-core|lightningcss|adm-zip|global-agent)$/;

/** Other platforms' binaries, and what is never run. */
const UNNEEDED_FILES =
  /\/(napi-v6|webgpu\/dist)\/(darwin|win32|linux.arm64)|\/musl_x64$|\/(zod\/src|koffi\/(doc|vendor))$|\.map$|\.d\.[cm]?ts$/;

/** Copies what the host needs from the repository into `target`, in pnpm's own layout. */
export async function copyContents(root: string, target: string): Promise<void> {
  const filter = (path: string): boolean => !UNNEEDED_FILES.test(path);
  for (const path of listRequiredPaths(root)) {
    await cp(join(root, path), join(target, path), { recursive: true, verbatimSymlinks: true, filter });
  }
}

/** Relative to the repository: each package that is needed, and the links that lead to it. */
function listRequiredPaths(root: string): string[] {
  const paths = new Set(ROOT_FILES.map((name) => join(root, name)));
  const visited = new Set<string>();
  const peerLinks: string[] = [];

  const findDependencyLinks = (dependent: string, dependencies: object = {}): string[] =>
    Object.keys(dependencies)
      .filter((name) => !EXCLUDED_PACKAGES.test(name))
      .flatMap((name) => findPackageDirectory(name, join(dependent, "package.json")) ?? []);
  const addLink = (link: string): void => {
    const directory = realpathSync(link);
    if (link !== directory) paths.add(link);
    if (visited.has(directory)) return;
    visited.add(directory);
    const isWorkspacePackage = !relative(root, directory).startsWith("node_modules");
    for (const entry of isWorkspacePackage ? PACKAGE_ENTRIES : [""]) paths.add(join(directory, entry));
    const manifest = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
    findDependencyLinks(directory, { ...manifest.dependencies, ...manifest.optionalDependencies }).forEach(
      addLink,
    );
    peerLinks.push(...findDependencyLinks(directory, manifest.peerDependencies));
  };

  for (const rootPackage of ROOT_PACKAGES) addLink(join(root, rootPackage));
  // A peer dependency adds no package: vite lists every bundler and preprocessor.
  for (const link of peerLinks) if (visited.has(realpathSync(link))) paths.add(link);
  return [...paths].filter((path) => existsSync(path)).map((path) => relative(root, path));
}
