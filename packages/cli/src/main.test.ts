import { expect, test } from "vitest";
import { runCli } from "../test/run-cli.js";

test("--help lists the commands", async () => {
  const { code, stdout } = await runCli(["--help"]);
  expect(code).toBe(0);
  for (const name of ["generate", "chat", "serve", "run", "optimize", "build", "inspect", "doctor"]) {
    expect(stdout).toContain(`\n  ${name} `);
  }
});

test.each([
  [["generate", "model", "--token-ids", "1,x"], 'got "x"'],
  [["generate", "model", "Hi", "--quantize", "q3"], "q8, q4"],
  [["generate", "model"], "give a prompt"],
  [["genrate"], "Did you mean generate?"],
])("%j is a usage error", async (args, cause) => {
  const { code, stdout, stderr } = await runCli([...args, "--json"]);
  expect(code).toBe(2);
  expect(JSON.parse(stdout).error.code).toBe("usage");
  expect(stderr).toContain(cause);
});

test("a failure is a message with its code, and no stack trace", async () => {
  expect(await runCli(["inspect", "./no such directory"])).toMatchInlineSnapshot(`
    {
      "code": 1,
      "stderr": "error [model-not-found]: "./no such directory" does not exist, and is not a Hugging Face name.
      Pass a directory, an .onnx file, or a name such as HuggingFaceTB/SmolLM2-135M-Instruct.
    ",
      "stdout": "",
    }
  `);
});
