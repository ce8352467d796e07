import { ApiError } from "./api-error.js";

const MAX_DEPTH = 64;
/** A parsed object takes tens of times the 3 bytes of `{},`, so the size of the body is too weak a limit. */
const MAX_CONTAINERS = 65_536;
/** In addition to a full context of token ids. */
const MAX_OTHER_VALUES = 65_536;

/** Parses a request's body, which must be a JSON object in UTF-8. */
export function parseJsonBody(bytes: ArrayBuffer | Uint8Array, contextLength: number): object {
  let body: unknown;
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    checkStructureLimits(text, contextLength + MAX_OTHER_VALUES);
    body = JSON.parse(text);
  } catch (error) {
    if (error instanceof ApiError) throw error;
  }
  if (typeof body === "object" && body !== null && !Array.isArray(body)) return body;
  throw new ApiError(400, "invalid_json", "The body must be a JSON object in UTF-8.");
}

/** Counts the brackets and commas outside strings, before `JSON.parse` allocates anything. */
function checkStructureLimits(text: string, maxValues: number): void {
  let depth = 0;
  let containerCount = 0;
  let valueCount = 1;
  let isInString = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') {
      isInString = !isInString;
    } else if (isInString) {
      if (character === "\\") index++;
    } else if (character === "," && ++valueCount > maxValues) {
      throw new ApiError(413, "body_too_large", `The body may contain at most ${maxValues} values.`);
    } else if (character === "}" || character === "]") {
      depth--;
    } else if (character === "{" || character === "[") {
      if (++depth > MAX_DEPTH) {
        throw new ApiError(400, "invalid_json", `The body may be nested at most ${MAX_DEPTH} levels deep.`);
      }
      if (++containerCount > MAX_CONTAINERS) {
        const message = `The body may contain at most ${MAX_CONTAINERS} objects and arrays.`;
        throw new ApiError(413, "body_too_large", message);
      }
    }
  }
}
