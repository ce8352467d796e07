import { readFile } from "node:fs/promises";
import { LongspanError } from "@longspan/ir";

/** A UTF-8 file, without its byte order mark. */
export async function readTextFile(path: string): Promise<string> {
  const decode = createUtf8Decoder(path);
  return decode(await readFile(path)) + decode();
}

/** Decodes a chunk at a time, and then the end with no chunk. `where` names the input if it is not UTF-8. */
export function createUtf8Decoder(where: string): (chunk?: Uint8Array) => string {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  return (chunk) => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      throw new LongspanError("invalid-encoding", {
        where,
        problem: "This is not UTF-8 text.",
        hint: "Convert it to UTF-8.",
      });
    }
  };
}
