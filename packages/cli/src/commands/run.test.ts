import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { decodeTensor, encodeModel, encodeTensor, GraphBuilder, hostTensor, toNumbers } from "@longspan/ir";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { runCli, runCliJson } from "../../test/run-cli.js";

/** difference = a − b and product = a · b, with one input file named and one not. */
async function writeTestData() {
  const directory = createTempDirectory();
  const g = new GraphBuilder();
  const [a, b] = ["a", "b"].map((name) => g.input(name, "float32", ["n"]));
  g.output("difference", g.op.Sub(a, b));
  g.output("product", g.op.Mul(a, b));
  writeFileSync(join(directory, "model.onnx"), await encodeModel(g.model()));
  writeFileSync(join(directory, "input_0.pb"), encodeTensor("a", hostTensor("float32", [3], [5, 7, 9])));
  writeFileSync(join(directory, "input_1.pb"), encodeTensor("", hostTensor("float32", [3], [1, 2, 3])));
  return {
    directory,
    args: ["run", join(directory, "model.onnx"), "--inputs", directory, "--outputs", join(directory, "out")],
  };
}

test("writes each output as a named tensor, and times each run", async () => {
  const { directory, args } = await writeTestData();
  expect((await runCliJson([...args, "--repeat", "3"])).runMs).toHaveLength(3);
  const readOutput = async (index: number) => {
    const { name, tensor } = await decodeTensor(readFileSync(join(directory, `out/output_${index}.pb`)));
    return [name, ...toNumbers(await tensor.toHost())];
  };
  expect(await readOutput(0)).toEqual(["difference", 4, 5, 6]);
  expect(await readOutput(1)).toEqual(["product", 5, 14, 27]);
});

test("names a missing input and its file", async () => {
  const { directory, args } = await writeTestData();
  rmSync(join(directory, "input_1.pb"));
  expect(await runCli(args)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/input_1\.pb.*"b"/s),
  });
});
