import { readFileSync } from "node:fs";
import { getFixturePath } from "@longspan/testing";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Tokenizer } from "../tokenizer.js";

const { now, variables, messages, rendered, renderedForValues } = JSON.parse(
  readFileSync(getFixturePath("tokenizers/jinja.json"), "utf8"),
);

/** Null if the template fails. */
function render(template, extraVariables = {}) {
  const tokenizer = new Tokenizer(
    { model: { type: "BPE", vocab: {}, merges: [] } },
    { chatTemplates: { default: `${template}.` }, specialTokens: { eos_token: "<|end|>" } },
  );
  try {
    const templateArguments = { ...variables, ...extraVariables };
    return tokenizer.applyChatTemplate(messages, { templateArguments }).slice(0, -1);
  } catch (error) {
    expect(error.code).toBe("invalid-chat-template");
    return null;
  }
}

beforeAll(() => vi.setSystemTime(new Date(now[0], now[1] - 1, ...now.slice(2))));
afterAll(() => vi.useRealTimers());

test("expressions and statements render as under transformers", () => {
  const actual = Object.keys(rendered).map((template) => [template, render(template)]);
  expect(Object.fromEntries(actual)).toEqual(rendered);
});

test.each(Object.entries(renderedForValues))(
  "%s agrees for values of every JSON type",
  (template, expected) => {
    expect(variables.values.map((v) => render(template, { v }))).toEqual(expected);
  },
);
