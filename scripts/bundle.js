// Builds the root package: the command with every dependency but the native ones bundled in, so that
// installing it needs no other Longspan package.
import { join } from "node:path";
import { install, ROOT } from "./workspace.js";

install("cli");

const { build, defaultServerConditions } = await import("vite");
await build({
  root: join(ROOT, "packages", "cli"),
  logLevel: "warn",
  ssr: {
    noExternal: true,
    external: ["koffi", "webgpu"],
    resolve: { conditions: ["@longspan/source", ...defaultServerConditions] },
  },
  build: {
    ssr: "src/main.ts",
    target: "node20",
    assetsDir: ".",
    license: { fileName: "LICENSES.md" },
  },
});
