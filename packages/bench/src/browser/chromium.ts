import { existsSync } from "node:fs";
import { mkdir, rm, symlink, writeFile } from "node:fs/promises";
import type { AddressInfo } from "node:net";
import { basename, extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { findChromium } from "@longspan/runtime/node";
import { chromium } from "playwright-core";
import { build, defaultClientConditions, type InlineConfig, preview } from "vite";
import { type Generate, type ModelFiles, readLayerCount } from "../backends/generation-case.js";
import type { Settings } from "../harness/suite.js";
import type { PageApi, PageBackend } from "./page.js";

/** Inside `page.evaluate`. */
declare const bench: PageApi;

const HOST = "127.0.0.1";
const GPU_FLAGS = { software: [], hardware: ["--enable-features=Vulkan", "--ignore-gpu-blocklist"] };

function createSiteConfig({ cacheDirectory }: Settings): InlineConfig & { build: { outDir: string } } {
  return {
    configFile: false,
    logLevel: "error",
    appType: "mpa",
    build: { outDir: join(cacheDirectory, "site") },
  };
}

/** Bundles the page, and links the model's directories into the site. */
export async function buildSite(settings: Settings, files: ModelFiles): Promise<void> {
  if (!existsSync(files.longspan))
    throw new Error("In the browser, a model must be a checkpoint or a local directory.");
  const config = createSiteConfig(settings);
  const { outDir } = config.build;
  await rm(outDir, { recursive: true, force: true });
  const input = fileURLToPath(new URL(`./page${extname(import.meta.url)}`, import.meta.url));
  await build({
    ...config,
    resolve: { conditions: ["@longspan/source", ...defaultClientConditions] },
    build: { outDir, target: "esnext", rolldownOptions: { input, output: { entryFileNames: "page.js" } } },
  });
  await writeFile(join(outDir, "index.html"), '<!doctype html><script type="module" src="page.js"></script>');
  await mkdir(join(outDir, "models"));
  for (const directory of Object.values(files))
    await symlink(resolve(directory), join(outDir, "models", basename(directory)));
}

/** Serves the site on loopback, and opens it in a Chromium that ends with this process. */
export async function openInChromium(
  settings: Settings,
  backend: PageBackend,
  files: ModelFiles,
): Promise<{ generate: Generate }> {
  const executablePath = findChromium();
  if (!executablePath) throw new Error("No Chromium was found. Install it, or set CHROMIUM_PATH.");
  const server = await preview({
    ...createSiteConfig(settings),
    preview: { host: HOST, port: 0, cors: false },
  });
  const onlyLoopback = `--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE ${HOST}`;
  const args = ["--enable-unsafe-webgpu", onlyLoopback, ...GPU_FLAGS[settings.adapterKind]];
  const browser = await chromium.launch({ executablePath, args });
  const page = await browser.newPage();
  page.on("console", (message) => console.error(message.text()));
  await page.goto(`http://${HOST}:${(server.httpServer.address() as AddressInfo).port}/`);

  const model = {
    longspan: basename(files.longspan),
    baseline: basename(files.baseline),
    layerCount: await readLayerCount(files.baseline),
  };
  const adapter = await page.evaluate((args) => bench.open(...args), [backend, model] as const);
  const note = `Chromium ${browser.version().split(".")[0]}, ${adapter}`;
  return {
    async generate(prompts, count) {
      const timed = await page.evaluate((args) => bench.generate(...args), [prompts, count] as [
        number[][],
        number,
      ]);
      return { ...timed, note };
    },
  };
}
