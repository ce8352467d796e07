import { expect, test } from "vitest";
import { findBrokenLinks, findTypeScriptBlocks, readPage } from "./markdown.js";
import { listRepositoryFiles } from "./repository.js";
import { findTypeErrors } from "./type-check.js";

const pages = listRepositoryFiles()
  .filter((path) => path.endsWith(".md"))
  .map(readPage);

test("every TypeScript block type-checks against the sources, and a wrong one would not", () => {
  const blocks = pages.flatMap(findTypeScriptBlocks);
  expect(blocks.length).toBeGreaterThan(10);
  const text = '# Title\n\n```ts\nimport { printModel } from "@longspan/ir";\nprintModel();\n```\n';
  const wrong = findTypeScriptBlocks({ path: "wrong.md", text });
  expect(findTypeErrors([...blocks, ...wrong])).toEqual([expect.stringMatching(/^wrong.md:5: Expected 1/)]);
});

test("every relative link leads to a file and a heading", () => {
  expect(pages.flatMap((page) => findBrokenLinks(page).map((href) => `${page.path}: ${href}`))).toEqual([]);
});

test("missing files and headings are found, in tables too", () => {
  const text = `# The \`run\` call
[a](#the-run-call) [b](#other) [c](architecture.md#kernels) [d](architecture.md#none) [e](https://example.com/x)

| Page |
| - |
| ![f](none.png) |
`;
  expect(findBrokenLinks({ path: "docs/page.md", text })).toEqual([
    "#other",
    "architecture.md#none",
    "none.png",
  ]);
});
