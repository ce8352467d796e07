import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "vite";
import { expect, test } from "vitest";

test("a bundle of GroupQueryAttention holds no other kernel, and is at most 25 KB gzipped", async () => {
  const index = JSON.stringify(fileURLToPath(new URL("../index.ts", import.meta.url)));
  const entry = {
    name: "entry",
    resolveId: (id) => (id === "entry" ? id : undefined),
    load: (id) => (id === "entry" ? `export { Kernels, groupQueryAttention } from ${index};` : undefined),
  };
  const { output } = await build({
    configFile: false,
    logLevel: "silent",
    plugins: [entry],
    build: { write: false, rolldownOptions: { input: "entry", preserveEntrySignatures: "strict" } },
  });

  const [{ code, modules }] = output;
  const bundled = Object.keys(modules).filter((id) => id !== "entry" && modules[id].renderedLength > 0);
  expect(code).toContain("groupQueryAttention");
  expect(code).not.toContain("selectedIndices");
  expect(bundled.filter((id) => !/\/src\/(core|attention)\//.test(id))).toEqual([]);
  expect(gzipSync(code).length).toBeLessThanOrEqual(25_000);
});
