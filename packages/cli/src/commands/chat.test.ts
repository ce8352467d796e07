import { loadModel } from "@longspan/genai/node";
import { getFixturePath } from "@longspan/testing";
import { expect, test } from "vitest";
import { runCli } from "../../test/run-cli.js";

const MODEL_DIRECTORY = getFixturePath("checkpoints/qwen2");

test("answers each line, obeys its commands, survives a message that is too long, and exits by itself", async () => {
  const model = await loadModel(MODEL_DIRECTORY);
  const chat = model.conversation([{ role: "system", content: "S" }], { temperature: 0, maxNewTokens: 6 });
  const [first, second] = [await chat.send("one\ntwo"), await chat.send("three")];
  model.dispose();

  const lines = ["/undo", "one\\", "two", "three", "/retry", "/undo", "\x01".repeat(300), "three", "/clear"];
  const input = [...lines, "one\\", "two", "/exit", "unread"].join("\r\n");
  const { code, stdout, stderr } = await runCli(
    ["chat", MODEL_DIRECTORY, "--system", "S", "--greedy", "-n", "6"],
    {
      input,
    },
  );
  expect(stdout).toBe([first, second, second, second, first].map(({ text }) => `${text}\n`).join(""));
  expect(stderr).toContain(`tokens/s, context ${second.stats.promptTokens + 6} of 256]`);
  expect(stderr).toContain("The message was not sent.");
  expect(code).toBe(0);
});
