import { getErrorMessage } from "@longspan/ir";
import type { ChatMessage, TemplateOptions } from "../generation/tokenizer-like.js";
import { LoadError } from "../load-error.js";
import { parseTemplate, type Statement } from "./jinja/parse.js";
import { renderTemplate } from "./jinja/render.js";
import { Dict, importValue, type Value } from "./jinja/values.js";
import { ORIGIN, TracedText } from "./traced-text.js";

export interface ChatTemplateOptions extends TemplateOptions {
  /**
   * End with the opening of the assistant's turn.
   * @default true
   */
  addGenerationPrompt?: boolean;
}

/** A Jinja chat template, which gets its variables as in transformers' `apply_chat_template`. */
export class ChatTemplate {
  readonly source: string;
  readonly #file: string | undefined;
  #body: Statement[] | undefined;

  /** `file` is for messages. */
  constructor(source: string, file?: string) {
    this.source = source;
    this.#file = file;
  }

  render(
    messages: readonly ChatMessage[],
    specialTokens: Readonly<Record<string, string>>,
    { addGenerationPrompt = true, tools, templateArguments = {} }: ChatTemplateOptions,
  ): TracedText {
    let text: TracedText;
    try {
      this.#body ??= parseTemplate(this.source);
      const variables: Record<string, Value> = { documents: null };
      for (const [name, token] of Object.entries(specialTokens)) variables[name] = TracedText.from(token);
      for (const [name, value] of Object.entries(templateArguments)) {
        if (value !== undefined) variables[name] = importSelector(value);
      }
      text = renderTemplate(this.#body, {
        ...variables,
        messages: messages.map(importMessage),
        tools: importValue(tools ?? null, ORIGIN.tool),
        add_generation_prompt: addGenerationPrompt,
      });
    } catch (cause) {
      const failure = this.#body ? "failed on these messages" : "is not valid Jinja";
      throw this.#createError(`${failure}: ${getErrorMessage(cause)}`, cause);
    }
    if (!/\S/.test(text.value)) throw this.#createError("gives no text for these messages.");
    if (tools?.length && !text.origins.includes(ORIGIN.tool)) {
      throw this.#createError("does not put `tools` in the prompt, so the model would not see them.");
    }
    return text;
  }

  #createError(problem: string, cause?: unknown): LoadError {
    return new LoadError("invalid-chat-template", {
      where: this.#file,
      problem: `The chat template ${problem}`,
      cause,
    });
  }
}

/** A role or an argument that is one word may select a token, as in `"<|" + role + "|>"`. */
function importSelector(value: unknown): Value {
  return importValue(
    value,
    typeof value === "string" && /^\w+$/.test(value) ? ORIGIN.template : ORIGIN.input,
  );
}

/** Null fields are dropped, and reasoning is available under the names that templates read. */
function importMessage(message: ChatMessage): Dict {
  const reasoning = message.reasoning_content ?? message.thinking ?? message.reasoning;
  const fields = Object.assign({ thinking: reasoning }, message, { reasoning_content: reasoning });
  fields.thinking ??= reasoning;
  const importField = (key: string, value: unknown): Value => {
    if (key === "role") return importSelector(value);
    return importValue(
      value,
      key === "content" && message.role === "assistant" ? ORIGIN.assistant : ORIGIN.input,
    );
  };
  return new Dict(
    Object.entries(fields)
      .filter(([, value]) => value !== null && value !== undefined)
      .map(([key, value]) => [importValue(key, ORIGIN.input), importField(key, value)]),
  );
}
