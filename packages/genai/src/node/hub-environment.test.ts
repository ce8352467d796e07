import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { resolveHubSettings } from "./hub-environment.js";

test("finds the cache as huggingface_hub does", () => {
  const getCacheDirectory = (env: NodeJS.ProcessEnv) => resolveHubSettings({ token: "" }, env).cacheDirectory;
  expect(getCacheDirectory({ HF_HOME: "" })).toBe(join(homedir(), ".cache/huggingface/hub"));
  expect(getCacheDirectory({ XDG_CACHE_HOME: "/x" })).toBe("/x/huggingface/hub");
  expect(getCacheDirectory({ XDG_CACHE_HOME: "/x", HF_HOME: "~/h" })).toBe(join(homedir(), "h/hub"));
  expect(getCacheDirectory({ HF_HOME: "/h", HF_HUB_CACHE: "/c" })).toBe("/c");
});

test("takes the token from the options, the environment, then the token file", () => {
  const HF_HOME = createTempDirectory();
  expect(resolveHubSettings({}, { HF_HOME }).token).toBeUndefined();
  writeFileSync(join(HF_HOME, "token"), "\ufefffrom-file\r\n");
  expect(resolveHubSettings({}, { HF_HOME }).token).toBe("from-file");
  expect(resolveHubSettings({}, { HF_HOME, HF_TOKEN: "from-env" }).token).toBe("from-env");
  expect(resolveHubSettings({ token: "given" }, { HF_HOME, HF_TOKEN: "from-env" }).token).toBe("given");
  expect(resolveHubSettings({}, { HF_HOME, HF_HUB_DISABLE_IMPLICIT_TOKEN: "1" }).token).toBeUndefined();
});

test("reads the endpoint, the offline switch and the timeout", () => {
  const env = { HF_ENDPOINT: "http://127.0.0.1:1", HF_HUB_OFFLINE: "True", HF_HUB_DOWNLOAD_TIMEOUT: "5" };
  expect(resolveHubSettings({ token: "" }, env)).toMatchObject({
    endpoint: env.HF_ENDPOINT,
    offline: true,
    timeoutMs: 5000,
  });
  expect(resolveHubSettings({ token: "" }, { HF_HUB_OFFLINE: "0" })).toMatchObject({ offline: false });
});
