import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getFixturePath } from "@longspan/testing";
import { copyFixture, patchJson } from "@longspan/testing/files";
import { describe, expect, test } from "vitest";
import { DiskRepository } from "../node/disk-repository.js";
import { loadTokenizer } from "./load-tokenizer.js";
import { Tokenizer } from "./tokenizer.js";

const readFixture = (name: string) =>
  JSON.parse(readFileSync(getFixturePath(`tokenizers/${name}.json`), "utf8"));
const loadFromDirectory = async (directory: string) =>
  (await loadTokenizer(new DiskRepository(directory))) as Tokenizer;
const hello = [{ role: "user", content: "Hi" }];

test.each(["smollm2", "qwen", "phi4", "phi3", "mistral"])(
  "agrees with Python on awkward text, in %s's style",
  (style) => {
    const { definition, cases } = readFixture(style);
    const tokenizer = new Tokenizer(definition);
    for (const { text, ids, decoded } of cases) {
      expect.soft(tokenizer.encode(text).join(), JSON.stringify(text)).toBe(ids.join());
      expect.soft(tokenizer.decode(ids)).toBe(decoded);
    }
  },
);

test("special tokens can be left out, and padding ids give no text", () => {
  const tokenizer = new Tokenizer(readFixture("phi3").definition);
  const [bos, ...rest] = tokenizer.encode("the");
  expect(tokenizer.encode("the", { addSpecialTokens: false })).toEqual(rest);
  expect(tokenizer.decode([bos, ...rest, 100_000], { skipSpecialTokens: true })).toBe("the");
  expect(tokenizer.decode([bos], { skipSpecialTokens: true })).toBe("");
  expect(tokenizer.decode([])).toBe("");
});

test("rejects a file that is no tokenizer", () => {
  expect(() => new Tokenizer({ model: 3 })).toThrow(expect.objectContaining({ code: "invalid-tokenizer" }));
});

test.each(["chat_template.jinja", "tokenizer.json", "tokenizer_config.json"])(
  "%s must be UTF-8",
  async (name) => {
    const directory = copyFixture("checkpoints/llama");
    const text = readFileSync(join(directory, name), "utf8");
    for (const bytes of [
      Buffer.from(`\ufeff${text}`, "utf16le"),
      Buffer.from(text.replace("end", "é"), "latin1"),
    ]) {
      writeFileSync(join(directory, name), bytes);
      await expect(loadFromDirectory(directory)).rejects.toMatchObject({
        code: "invalid-encoding",
        where: join(directory, name),
      });
    }
  },
);

describe("chat templates", () => {
  test("get tools and arguments as in transformers, also when saved with a BOM and CRLF", async () => {
    const { messages, tools, text } = readFixture("chat");
    const directory = copyFixture("checkpoints/llama");
    const options = { tools, templateArguments: { enable_thinking: true } };
    expect((await loadFromDirectory(directory)).applyChatTemplate(messages, options)).toBe(text);
    const path = join(directory, "chat_template.jinja");
    writeFileSync(path, `\ufeff${readFileSync(path, "utf8").replaceAll("\n", "\r\n")}\r\n`);
    expect((await loadFromDirectory(directory)).applyChatTemplate(messages, options)).toBe(text);
  });

  test("may be in the config, alone or as a named list, and see its special tokens", async () => {
    const directory = copyFixture("checkpoints/llama");
    const loadWithTemplate = (chat_template: unknown) => {
      patchJson(join(directory, "tokenizer_config.json"), { chat_template, bos_token: { content: "<B>" } });
      return loadFromDirectory(directory);
    };
    rmSync(join(directory, "chat_template.jinja"));
    expect((await loadWithTemplate("{{ bos_token }}{{ eos_token }}")).applyChatTemplate(hello)).toBe(
      "<B><|end|>",
    );
    const listed = await loadWithTemplate(
      ["default", "tool_use"].map((name) => ({ name, template: `${name}{{ tools or "" }}` })),
    );
    expect(listed.applyChatTemplate(hello)).toBe("default");
    expect(listed.applyChatTemplate(hello, { tools: [{ name: "f" }] })).toBe("tool_use[{'name': 'f'}]");

    const strict = await loadWithTemplate("{{ raise_exception('Roles must alternate') }}");
    expect(() => strict.applyChatTemplate(hello)).toThrow(/Roles must alternate/);
    const none = await loadWithTemplate(null);
    expect(() => none.applyChatTemplate(hello)).toThrow(
      expect.objectContaining({ code: "no-chat-template" }),
    );
  });

  test("may be in additional_chat_templates", async () => {
    const directory = copyFixture("checkpoints/llama");
    mkdirSync(join(directory, "additional_chat_templates"));
    writeFileSync(join(directory, "additional_chat_templates/tool_use.jinja"), "Call {{ tools[0].name }}");
    const tokenizer = await loadFromDirectory(directory);
    expect(tokenizer.applyChatTemplate(hello, { tools: [{ name: "f" }] })).toBe("Call f");
    expect(tokenizer.applyChatTemplate(hello)).toContain("<|start|>user");
  });

  test.each([
    ["never reads them", "{{ messages[0].content }}"],
    ["only tests for them", "{% if tools is defined %}{{ messages[0].content }}{% endif %}"],
    ["reads a message's", "{{ messages[0].tools }}{{ messages[0].content }}"],
  ])("reject tools if the template %s", (_, template) => {
    const tokenizer = new Tokenizer(readFixture("qwen").definition, { chatTemplates: { default: template } });
    expect(tokenizer.applyChatTemplate(hello, { tools: [] })).toBe("Hi");
    expect(() => tokenizer.applyChatTemplate(hello, { tools: [{ name: "f" }] })).toThrow(
      /does not put `tools`/,
    );
  });

  test.each([
    ["", "gives no text"],
    ["\r\n \r\n", "gives no text"],
    ["{% if %}", "is not valid Jinja"],
  ])("are named in the error for the source %j", async (source, problem) => {
    const directory = copyFixture("checkpoints/llama");
    writeFileSync(join(directory, "chat_template.jinja"), source);
    const tokenizer = await loadFromDirectory(directory);
    expect(() => tokenizer.applyChatTemplate(hello)).toThrow(
      `chat_template.jinja:\n  The chat template ${problem}`,
    );
  });
});
