import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GraphBuilder } from "@longspan/ir";
import { saveModelFile } from "@longspan/ir/node";
import { copyFixture, createTempDirectory } from "@longspan/testing/files";
import { createOracleSession } from "@longspan/testing/oracle";
import { expect, test } from "vitest";
import { runCli, runCliJson } from "../../test/run-cli.js";

test("fuses and quantizes in place, with the config in the model's directory", async () => {
  const directory = copyFixture("exports/phi3-optimum");
  const [model, config] = [join(directory, "model.onnx"), join(directory, "config.json")];
  writeFileSync(config, `\uFEFF${readFileSync(config, "utf8").replaceAll("\n", "\r\n")}`);
  const report = await runCliJson(["optimize", model, model, "--quantize", "q8"]);
  expect(report).toMatchObject({
    config,
    nodesBefore: 726,
    nodesAfter: 46,
    rules: { "group-query-attention": 2, "packed-qkv": 2 },
    passes: { quantize: 9 },
    removedInputs: ["position_ids"],
  });
  expect((await createOracleSession(model)).inputNames).toHaveLength(6);
});

test("names a broken --config, and writes nothing", async () => {
  const directory = copyFixture("exports/llama-dynamo");
  const [config, output] = [join(directory, "other.json"), join(directory, "out.onnx")];
  renameSync(join(directory, "config.json"), config);
  writeFileSync(config, "{");
  const { code, stdout, stderr } = await runCli([
    "optimize",
    join(directory, "model.onnx"),
    output,
    "--config",
    config,
  ]);
  expect([code, stdout, existsSync(output)]).toEqual([1, "", false]);
  expect(stderr).toMatch(/other\.json[\s\S]*not valid JSON/);
});

test("--explain says why a rule declined", async () => {
  const g = new GraphBuilder();
  const x = g.input("x", "float32", [4, 4]);
  g.output("y", g.op.Mul(x, g.op.Sigmoid(g.op.Mul(x, g.input("alpha", "float32", [4])))));
  const model = join(createTempDirectory(), "model.onnx");
  await saveModelFile(g.model(), model);
  const { stdout } = await runCli(["optimize", model, model, "--explain"]);
  expect(stdout).toContain('silu at Mul "y": %alpha is not a constant scalar');
});
