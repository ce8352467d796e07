import { type Readable, Transform, type TransformCallback } from "node:stream";
import { createUtf8Decoder } from "./text-file.js";

/** Standard input as UTF-8 text, without a byte order mark. Other bytes fail the stream. Closing it closes the input. */
export function openStandardInput(): Readable {
  const decode = createUtf8Decoder("standard input");
  const forward = (chunk: Uint8Array | undefined, callback: TransformCallback): void => {
    try {
      stream.push(decode(chunk));
    } catch (error) {
      stream.destroy(error as Error);
    }
    callback();
  };
  const stream = new Transform({
    readableObjectMode: true,
    transform: (chunk, _encoding, callback) => forward(chunk, callback),
    flush: (callback) => forward(undefined, callback),
  });
  return process.stdin.pipe(stream).on("close", () => process.stdin.destroy());
}
