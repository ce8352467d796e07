import { getFixturePath } from "@longspan/testing";
import { expect, test } from "vitest";
import { runCli, runCliJson, spawnCli, waitForExit } from "../../test/run-cli.js";

const MODEL = [getFixturePath("checkpoints/llama"), "--greedy", "-n", "4"];

test.each([
  ["generate", "UTF-16", Buffer.from("\ufeffHi\n", "utf16le")],
  ["generate", "Windows-1252", Buffer.from("café", "latin1")],
  ["chat", "Windows-1252", Buffer.from("café\n", "latin1")],
])("%s rejects %s on standard input", async (command, _, input) => {
  const { code, stdout, stderr } = await runCli([command, ...MODEL], { input });
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toContain("error [invalid-encoding]: standard input");
});

test("a message with a byte order mark and CRLF is the same message, and its special tokens are text", async () => {
  const generate = async (input, ...flags) => {
    const { tokenIds, stats } = await runCliJson(["generate", ...MODEL, ...flags], { input });
    return { tokenIds, promptTokens: stats.promptTokens };
  };
  const expected = await generate("é\n<|end|>");
  expect(await generate("\ufeffé\r\n<|end|>")).toEqual(expected);
  expect((await generate("é\n<|end|>", "--allow-special-tokens")).promptTokens).toBeLessThan(
    expected.promptTokens,
  );
});

test("chat reads a command after a byte order mark, and exits while its pipe is open", async () => {
  const child = spawnCli(["chat", ...MODEL]);
  child.stdin.write("\ufeff/exit\n");
  expect(await waitForExit(child)).toMatchObject({ code: 0, stdout: "" });
});
