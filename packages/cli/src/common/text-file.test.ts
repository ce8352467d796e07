import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { readTextFile } from "./text-file.js";

test("reads UTF-8 without its byte order mark, and names a file in another encoding", async () => {
  const path = join(createTempDirectory(), "text.txt");
  writeFileSync(path, "\ufeffcafé");
  expect(await readTextFile(path)).toBe("café");
  writeFileSync(path, "café", "latin1");
  await expect(readTextFile(path)).rejects.toMatchObject({ code: "invalid-encoding", where: path });
});
