import { expect, test } from "vitest";
import { listRepositoryFiles, readText } from "./repository.js";

// Biome formats front matter as Markdown, which turns a single entry into a heading, so biome.json excludes these files.
test("every changeset has front matter and a summary", () => {
  const format = /^---\n+(?:"@longspan\/[a-z-]+": (?:major|minor|patch)\n)+---\n\n\S/;
  const paths = listRepositoryFiles(".changeset").filter((path) => path.endsWith(".md"));
  expect(paths.filter((path) => !format.test(readText(path)))).toEqual([]);
});
