// The caches that release 0.1.0 wrote for a tiny Llama, as recorded in fixtures/caches.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { getFixturePath } from "@longspan/testing";
import { createTempDirectory } from "@longspan/testing/files";

const readFixture = (path: string): Buffer => readFileSync(getFixturePath(`caches/0.1.0/${path}`));

/** Restores the hub cache, which holds `test/model`, into a temporary directory. */
export function restoreHubCache(): string {
  const cacheDirectory = createTempDirectory();
  for (const { path, link, blob, text } of JSON.parse(String(readFixture("hub.json")))) {
    const target = join(cacheDirectory, path);
    mkdirSync(dirname(target), { recursive: true });
    if (link) symlinkSync(link, target);
    else writeFileSync(target, text ?? readFixture(`blobs/${blob}`));
  }
  return cacheDirectory;
}

/** The Cache API entries of `test/model` and `https://models.invalid/tiny/`, with their bodies in base64. */
export function readBrowserCache(): { cacheName: string; key: string; headers: object; body: string }[] {
  return JSON.parse(String(readFixture("browser.json"))).map(({ text, slice, ...entry }) => {
    const body = slice
      ? readFixture(`blobs/${slice.blob}`).subarray(slice.start, slice.end)
      : Buffer.from(text);
    return { ...entry, body: body.toString("base64") };
  });
}
