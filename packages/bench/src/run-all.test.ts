import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { runScript } from "./harness/run-script.js";
import { ROOT } from "./repository.js";
import { parseFailedTests } from "./run-all.js";

test("a failing test and a file that does not load are each named once", async () => {
  const cwd = createTempDirectory();
  writeFileSync(join(cwd, "a.test.js"), `test("passes", () => {}); test("fails", () => expect(1).toBe(2));`);
  writeFileSync(join(cwd, "b.test.js"), `throw new Error("no adapter");`);
  const args = [join(ROOT, "node_modules/vitest/vitest.mjs"), "run", "--globals", "--reporter=verbose"];
  const { status, log } = await runScript(args, { cwd, logFile: join(cwd, "log"), timeoutMs: 120_000 });
  expect(status).toBe("failed");
  expect(parseFailedTests(log).sort()).toEqual(["a.test.js > fails", "b.test.js [ b.test.js ]"]);
});

test("a script that hangs is killed", async () => {
  const logFile = join(createTempDirectory(), "log");
  const { status } = await runScript(["-e", "setInterval(() => {}, 1000)"], { logFile, timeoutMs: 200 });
  expect(status).toBe("timed out");
});
