import { ModelError } from "../errors.js";
import type { ByteSource } from "../tensor/byte-source.js";

const HEAD_BYTES = 256;

/** Throws if a file that starts with these bytes is a Git LFS pointer or an HTML page. */
export function assertNotLfsPointerOrHtml(head: Uint8Array, file?: string): void {
  const text = new TextDecoder().decode(head.subarray(0, HEAD_BYTES)).trimStart();
  if (text.startsWith("version https://git-lfs.")) {
    throw new ModelError("lfs-pointer", {
      file,
      problem: "This is a Git LFS pointer, not the file itself.",
      hint: 'Run "git lfs pull" in the repository, or download the file again.',
    });
  }
  if (/^<(!doctype html|html[\s>]|head[\s>]|body[\s>]|!--)/i.test(text)) {
    throw new ModelError("html-page", {
      file,
      problem: "This is an HTML page, not the file itself.",
      hint: "The download probably returned an error or login page. Check the URL and your access rights.",
    });
  }
}

/** `assertNotLfsPointerOrHtml` on the start of a source. */
export async function assertSourceNotLfsPointerOrHtml(source: ByteSource, file?: string): Promise<void> {
  assertNotLfsPointerOrHtml(await source.read(0, Math.min(source.size, HEAD_BYTES)), file);
}
