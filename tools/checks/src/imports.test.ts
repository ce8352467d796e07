import { expect, test } from "vitest";
import { checkAllImports, checkImport, findDirectoryCycles } from "./imports.js";

test("every import in the packages follows the design", () => {
  expect(checkAllImports()).toEqual([]);
});

test.each([
  ["ir", "src/a.ts", "@longspan/runtime", "violates the allowed package dependencies"],
  ["kernels-webgpu", "src/a.test.ts", "@longspan/ir", "violates the allowed package dependencies"],
  ["runtime", "src/a.ts", "@longspan/ir/src/graph.js", "is not in the exports of @longspan/ir"],
  ["runtime", "src/a.ts", "../../ir/src/index.js", "leaves its package"],
  ["runtime", "src/a.ts", "node:fs", "needs Node"],
  ["runtime", "src/a.ts", "./node/index.js", "needs Node"],
  ["runtime", "src/a.ts", "@longspan/ir/node", "needs Node"],
  ["runtime", "src/a.ts", "onnxruntime-node", "is not a dependency"],
  ["runtime", "src/node/a.ts", "@longspan/ir/node", undefined],
])("%s/%s importing %s: %s", (name, file, specifier, problem) => {
  expect(checkImport(name, file, specifier)).toBe(problem);
});

test.each([
  ["two directories", { "a/x.ts": "../b/y.js", "b/z.ts": "../a/w.js" }, 1],
  ["three directories", { "a/x.ts": "../b/x.js", "b/x.ts": "../c/x.js", "c/x.ts": "../a/x.js" }, 1],
  ["nested directories", { "a/b/x.ts": "../c/x.js", "a/c/y.ts": "../b/y.js" }, 1],
  ["a directory and a file", { "a/x.ts": "../index.js", "index.ts": "./a/y.js" }, 1],
  ["layers", { "a/x.ts": "../b/x.js", "a/y.ts": "../c/x.js", "b/x.ts": "../c/x.js" }, 0],
  ["a test", { "a/x.ts": "../b/x.js", "b/x.test.ts": "../a/x.js" }, 0],
  ["files of one directory", { "a/x.ts": "./y.js", "a/y.ts": "./x.js" }, 0],
])("directory cycles: %s", (_, specifiers, cycleCount) => {
  const imports = Object.entries(specifiers).map(([file, specifier]) => ({ file: `src/${file}`, specifier }));
  expect(findDirectoryCycles(imports)).toHaveLength(cycleCount);
});
