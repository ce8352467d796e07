import { join } from "node:path";
import { getFixturePath } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { runCli, runCliJson } from "../../test/run-cli.js";

test("writes a quantized onnxruntime-genai directory", async () => {
  const directory = join(createTempDirectory(), "new/directory");
  const built = await runCliJson([
    "build",
    getFixturePath("checkpoints/qwen2"),
    directory,
    "--quantize",
    "q4",
  ]);
  expect(await runCliJson(["inspect", directory])).toMatchObject({
    layout: { kind: "genai" },
    nodes: built.nodes,
    operators: { "com.microsoft.MatMulNBits": 15 },
  });
});

test.each([[["--calibrate"]], [["--calibration-file", getFixturePath("texts/story.txt")]]])(
  "%j needs --quantize q4",
  async (flags) => {
    const { code, stderr } = await runCli([
      "build",
      getFixturePath("checkpoints/llama"),
      createTempDirectory(),
      ...flags,
    ]);
    expect([code, stderr]).toEqual([1, expect.stringContaining('Calibration needs quantize to be "q4"')]);
  },
);
