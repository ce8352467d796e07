import { fileURLToPath } from "node:url";

/** The absolute path of a file or directory under the repository's `fixtures/`. */
export function getFixturePath(name: string): string {
  return fileURLToPath(new URL(`../../../fixtures/${name}`, import.meta.url));
}
