import { execFile } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { getFixturePath } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";
import { describe, expect, test } from "vitest";
import { runCli } from "../test/run-cli.js";

const LAVAPIPE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "longspan", "lavapipe");

/** Runs a user's ES module against the built packages. */
function runScript(source: string, env: NodeJS.ProcessEnv) {
  const args = ["--input-type=module", "--eval", source];
  const cwd = fileURLToPath(new URL("..", import.meta.url));
  return promisify(execFile)(process.execPath, args, { cwd, env: { ...process.env, ...env } });
}

/** The environment of a machine whose only system driver gives no adapter. */
function createEnvWithoutGpu(directory: string): NodeJS.ProcessEnv {
  mkdirSync(join(directory, "vulkan/icd.d"), { recursive: true });
  const manifest = { file_format_version: "1.0.0", ICD: { library_path: "libm.so.6", api_version: "1.1.0" } };
  writeFileSync(join(directory, "vulkan/icd.d/rejected.json"), JSON.stringify(manifest));
  const unset = {
    VK_DRIVER_FILES: undefined,
    VK_ICD_FILENAMES: undefined,
    XDG_RUNTIME_DIR: undefined,
    LONGSPAN_INSTALL_DRIVER: undefined,
  };
  return { ...unset, XDG_DATA_DIRS: directory, VK_LOADER_DRIVERS_DISABLE: "*nvidia*" };
}

describe.runIf(process.platform === "linux")("without a GPU", () => {
  /** An empty cache, and a `micromamba` that only records its arguments. */
  function setUpNewMachine() {
    const directory = createTempDirectory();
    const record = join(directory, "arguments");
    writeFileSync(join(directory, "micromamba"), `#!/bin/sh\necho "$@" > "${record}"\nexit 1\n`, {
      mode: 0o755,
    });
    const PATH = directory + delimiter + process.env.PATH;
    return { record, env: { ...createEnvWithoutGpu(directory), XDG_CACHE_HOME: directory, PATH } };
  }

  test("loadModel in a user's program installs nothing", async () => {
    const { record, env } = setUpNewMachine();
    const source = `
      import { loadModel } from "@longspan/genai/node";
      const stop = new AbortController();
      const options = { signal: stop.signal, onProgress: () => stop.abort({ code: "opened" }) };
      await loadModel(${JSON.stringify(getFixturePath("checkpoints/llama"))}, options).catch(({ code }) => console.log(code));`;
    expect((await runScript(source, env)).stdout).toMatch(/^(opened|no-adapter)\n$/);
    expect(existsSync(record)).toBe(false);
  });

  test("the command installs lavapipe, unless LONGSPAN_INSTALL_DRIVER is 0", async () => {
    const { record, env } = setUpNewMachine();
    await runCli(["doctor"], { env: { ...env, LONGSPAN_INSTALL_DRIVER: "0" } });
    expect(existsSync(record)).toBe(false);
    await runCli(["doctor"], { env });
    expect(readFileSync(record, "utf8")).toContain("mesa-lavapipe");
  });

  test("a driver in VK_DRIVER_FILES that gives no adapter is named, and nothing is installed", async () => {
    const { record, env } = setUpNewMachine();
    const { stderr } = await runCli(["doctor"], { env: { ...env, VK_DRIVER_FILES: `${record}.json` } });
    expect(stderr).toContain("VK_DRIVER_FILES names");
    expect(existsSync(record)).toBe(false);
  });

  test.runIf(existsSync(join(LAVAPIPE, "complete")))(
    "lavapipe opens with no warning, and the system's Vulkan stack stays out of the process",
    async () => {
      const directory = createTempDirectory();
      // A library that loads and gives no adapter stands in for the system's loader and drivers.
      copyFileSync(join(LAVAPIPE, "lib/libz.so.1"), join(directory, "libvulkan.so.1"));
      const source = `
        import { readFileSync } from "node:fs";
        import { openGpu } from "@longspan/runtime/node";
        (await openGpu()).dispose();
        console.error("Standard error is restored.");
        process.stdout.write(readFileSync("/proc/self/maps"));`;
      const env = { ...createEnvWithoutGpu(directory), LD_LIBRARY_PATH: directory };
      const { stdout: mappings, stderr } = await runScript(source, env);
      expect(stderr).toMatch(/^No GPU found: using lavapipe.*\nStandard error is restored.\n$/);
      expect(mappings).toContain("libvulkan_lvp.so");
      expect(mappings).not.toContain(directory);
    },
  );
});
