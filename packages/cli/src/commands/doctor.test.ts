import { join } from "node:path";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { runCli, runCliJson } from "../../test/run-cli.js";

test("describes the adapter", async () => {
  const { adapter, kernels } = await runCliJson(["doctor"]);
  expect(adapter.limits.maxStorageBufferBindingSize).toBeGreaterThanOrEqual(2 ** 27);
  expect(["hardware", "software"]).toContain(adapter.kind);
  expect(kernels.subgroups.isUsed).toBe(adapter.features.includes("subgroups"));
  expect(kernels.backgroundTuning.isUsed).toBe(adapter.kind === "hardware");
});

test("drops the subgroups of a driver that misreports their size", async ({ skip }) => {
  // lavapipe then reports 32 lanes, and runs 8 or 16.
  const { adapter, kernels } = await runCliJson(["doctor"], { env: { LP_NATIVE_VECTOR_WIDTH: "1024" } });
  skip(!adapter.driver.startsWith("llvmpipe"));
  expect(adapter.subgroupSizes).toEqual([32, 32]);
  expect(kernels.subgroups).toEqual({ isUsed: false, reason: expect.stringContaining("subgroup lanes") });
});

// Only on Linux is Vulkan the one way to a GPU.
test.runIf(process.platform === "linux")("without an adapter, fails and says what to do", async () => {
  const env = { VK_ICD_FILENAMES: join(createTempDirectory(), "absent.json") };
  const { code, stdout, stderr } = await runCli(["doctor", "--json"], { env });
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ adapter: null, hint: expect.stringContaining("absent.json") });
  expect(stderr).toContain("no-adapter");
});
