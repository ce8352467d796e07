import { expect, test } from "vitest";
import { parseChatRequest, parseCompletionRequest } from "./parameters.js";

const COUNT = 10_000;
const MESSAGE = { role: "user", content: "Hi" };

/** An invalid message or content part that counts how often it is read. */
function createCountingItem() {
  const counter = { readCount: 0 };
  const get = () => void counter.readCount++;
  return { counter, item: Object.defineProperties({}, { role: { get }, type: { get } }) };
}

test.each([
  ["messages[1].role", (items) => [MESSAGE, ...items]],
  ["messages[0].content", (items) => [{ role: "user", content: items }]],
])("validation stops at the first invalid item, %s", (param, createMessages) => {
  const { counter, item } = createCountingItem();
  const messages = createMessages(new Array(COUNT).fill(item));
  expect(() => parseChatRequest({ messages })).toThrow(expect.objectContaining({ status: 400, param }));
  expect(counter.readCount).toBeLessThan(10);
});

test.each(["logit_bias", "metadata"])("names the first invalid entry of %s", (name) => {
  const entries = Object.fromEntries(Array.from({ length: COUNT }, (_, id) => [id, null]));
  expect(() => parseCompletionRequest({ prompt: "", [name]: entries })).toThrow(`${name}.0:`);
});

test("accepts 16,384 messages and no more", () => {
  expect(parseChatRequest({ messages: new Array(16_384).fill(MESSAGE) }).prompt).toHaveLength(16_384);
  expect(() => parseChatRequest({ messages: new Array(16_385).fill(MESSAGE) })).toThrow("16384");
});

test.each([
  [{}, "messages: is required."],
  [{ messages: [MESSAGE], metadata: ["a"] }, "metadata: must be an object."],
  [{ messages: [MESSAGE], stream_options: { x: 1 } }, "The parameter stream_options.x is not supported."],
  [{ messages: [MESSAGE], temperature: "x".repeat(COUNT) }, /^temperature: .{1,201}$/],
])("the error names the parameter and the cause, case %#", (body, message) => {
  expect(() => parseChatRequest(body)).toThrow(message);
});
