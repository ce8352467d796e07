import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { listRepositoryFiles, ROOT, readManifest } from "../src/repository.js";
import { expectGeneration, installProject, listInstalledPackages, runCommand } from "./project.js";

/** A repository whose one commit is the working tree, so that uncommitted changes are tested too. */
async function commitWorkingTree() {
  const repository = createTempDirectory();
  for (const path of listRepositoryFiles()) cpSync(join(ROOT, path), join(repository, path));
  const runGit = (...args) =>
    runCommand(repository, "git", "-c", "user.name=test", "-c", "user.email=", ...args);
  await runGit("init", "--quiet");
  await runGit("add", "--all");
  await runGit("commit", "--quiet", "--no-gpg-sign", "--message=Snapshot");
  return repository;
}

test("the command installs from a git URL, and generates", async () => {
  const project = await installProject([`git+${pathToFileURL(await commitWorkingTree())}`]);
  await expectGeneration(project);

  const version = await runCommand(project, join(project, "node_modules/.bin/longspan"), "--version");
  expect(version.trim()).toBe(readManifest("cli").version);
  expect(listInstalledPackages(project).filter((name) => /longspan|onnxruntime/.test(name))).toEqual([
    "longspan",
  ]);
  expect(existsSync(join(project, "node_modules/longspan/packages/cli/dist/LICENSES.md"))).toBe(true);
});
