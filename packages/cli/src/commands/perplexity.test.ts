import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getFixturePath } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { runCli, runCliJson } from "../../test/run-cli.js";

const MODEL = getFixturePath("checkpoints/llama");

test("compares a quantized model with the unquantized one, whatever the file's BOM and line endings", async () => {
  const [text, windowsText] = [getFixturePath("texts/tutorial.txt"), join(createTempDirectory(), "text.txt")];
  writeFileSync(windowsText, `\uFEFF${readFileSync(text, "utf8").replaceAll("\n", "\r\n")}`);
  const command = ["perplexity", MODEL, "--max-tokens", "60"];

  const unquantized = await runCliJson([...command, "--file", text, "--precision", "f32"]);
  const compared = await runCliJson([...command, "--file", windowsText, "--quantize", "q8"]);

  expect(Object.keys(unquantized)).toEqual(["tokenCount", "perplexity"]);
  expect(compared).toMatchObject({
    tokenCount: unquantized.tokenCount,
    referencePerplexity: unquantized.perplexity,
  });
  expect(compared.klDivergence).toBeGreaterThan(0);
  expect(compared.klDivergence).toBeLessThan(0.02);
  expect(compared.topTokenAgreement).toBeGreaterThan(0.8);
});

test("names a missing text file before it loads the model", async () => {
  const { code, stderr } = await runCli(["perplexity", "no/model/here.onnx", "--file", "missing.txt"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("missing.txt")]);
});
