import { getErrorMessage, LongspanError } from "@longspan/ir";
import type { ContentfulStatusCode } from "hono/utils/http-status";

const TYPES: Partial<Record<ContentfulStatusCode, string>> = {
  401: "authentication_error",
  403: "permission_error",
  429: "rate_limit_error",
  500: "server_error",
};

/** A client or server error, in the format of OpenAI's API. */
export class ApiError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    message: string,
    readonly param: string | null = null,
  ) {
    super(message);
  }

  get body(): { error: { message: string; type: string; param: string | null; code: string } } {
    const { message, param, code, status } = this;
    return { error: { message, type: TYPES[status] ?? "invalid_request_error", param, code } };
  }
}

/** Maps the library's error codes that an invalid request causes to OpenAI's codes. */
const CLIENT_ERROR_CODES: Record<string, string> = {
  "context-exceeded": "context_length_exceeded",
  "invalid-chat-template": "invalid_messages",
  "invalid-prompt": "invalid_prompt",
  "invalid-setting": "invalid_value",
  "invalid-token": "invalid_token",
  "no-candidate": "no_candidate",
  "no-chat-template": "no_chat_template",
  "no-tokenizer": "no_tokenizer",
};

export function toApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  if (!(error instanceof LongspanError)) return new ApiError(500, "internal_error", getErrorMessage(error));
  const code = CLIENT_ERROR_CODES[error.code];
  return new ApiError(code ? 400 : 500, code ?? error.code.replaceAll("-", "_"), error.problem);
}
