import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { getFixturePath } from "./fixtures.js";

/** An empty directory that is deleted after the current test. Its name has a space and an accent, as users' do. */
export function createTempDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), "longspan tést-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** A copy of a fixture directory that the current test may change. */
export function copyFixture(name: string): string {
  const directory = createTempDirectory();
  cpSync(getFixturePath(name), directory, { recursive: true });
  return directory;
}

/** Sets top-level keys of a JSON file; undefined removes one. */
export function patchJson(path: string, changes: object): void {
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), ...changes }));
}
