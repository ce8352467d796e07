import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { getFixturePath } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";
import { expect } from "vitest";

/** As in a user's shell: without what npm and vitest add for this repository's scripts. */
function getUserEnvironment(): NodeJS.ProcessEnv {
  const repositoryVariables =
    /^(npm_(package|lifecycle|command|config_local_prefix)|INIT_CWD|NODE_(ENV|PATH)|VITEST)/;
  const kept = Object.entries(process.env).filter(([name]) => !repositoryVariables.test(name));
  const directories = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((path) => !path.includes("node_modules"));
  return { ...Object.fromEntries(kept), PATH: directories.join(delimiter) };
}

/** Returns standard output. A failure throws, with the command's output. */
export async function runCommand(cwd: string, command: string, ...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(command, args, { cwd, env: getUserEnvironment() })).stdout;
  } catch (error) {
    const { message, stdout } = error as Error & { stdout: string };
    throw new Error(`${message}\n${stdout}`);
  }
}

/**
 * Installs into a new, empty project, whose registry has no Longspan package. npm may still ask for them:
 * it prefetches a package's dependencies before it has placed the other tarballs.
 */
export async function installProject(specifiers: string[]): Promise<string> {
  const registry = createServer((_, response) => response.writeHead(404).end());
  await once(registry.listen(0, "127.0.0.1"), "listening");
  const { port } = registry.address() as AddressInfo;

  const project = createTempDirectory();
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  writeFileSync(join(project, ".npmrc"), `@longspan:registry=http://127.0.0.1:${port}/\nnoproxy=127.0.0.1\n`);
  try {
    await runCommand(project, "npm", "install", "--no-audit", "--prefer-offline", ...specifiers);
  } finally {
    registry.close();
  }
  return project;
}

/** Every package that npm installed there, sorted. */
export function listInstalledPackages(project: string): string[] {
  const { packages } = JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8"));
  return Object.keys(packages)
    .filter(Boolean)
    .map((path) => path.replace(/.*node_modules\//, ""))
    .sort();
}

/** Expects the installed command to continue a prompt as transformers does. */
export async function expectGeneration(project: string): Promise<void> {
  const model = getFixturePath("checkpoints/llama");
  const [, { prompt, tokens }] = JSON.parse(readFileSync(join(model, "expected.json"), "utf8"));
  const command = join(project, "node_modules", ".bin", "longspan");
  const generate = async (...args: string[]): Promise<number[]> => {
    const flags = ["--greedy", "--ignore-eos", "--json", `--max-new-tokens=${tokens.length}`];
    return JSON.parse(await runCommand(project, command, "generate", model, ...flags, ...args)).tokenIds;
  };
  expect(await generate(`--token-ids=${prompt}`)).toEqual(tokens);
  // Text also needs the tokenizer and the chat template.
  expect(await generate("Hello")).toHaveLength(tokens.length);
}
