import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createTempDirectory } from "@longspan/testing/files";
import { expect, test } from "vitest";
import { execArgv, runNamedCase } from "../../test/run-named-case.js";
import { ChildPool } from "./child-pool.js";

const toySuite = new URL("../../test/toy-suite.ts", import.meta.url).href;

test("marks wrong outputs, and takes the median without the warm-up", async () => {
  const cacheDirectory = createTempDirectory();
  const { contenders } = await runNamedCase(toySuite, "outputs", { cacheDirectory });
  expect(contenders).toMatchObject([
    { name: "right", status: "ok", metrics: { ms: 3 } },
    { name: "wrong", status: "wrong", detail: "1 of 2 values differ", metrics: { ms: 3 } },
    { name: "nan", status: "wrong" },
  ]);
});

test("a backend that hangs, crashes or throws is marked, and the others finish", async () => {
  const cacheDirectory = createTempDirectory();
  const { contenders } = await runNamedCase(toySuite, "faults", { cacheDirectory });
  expect(contenders).toMatchObject([
    { name: "hangs", status: "timed out", detail: "no result in 2 s" },
    { name: "crashes", status: "failed", detail: expect.stringContaining("ended with 7") },
    { name: "throws", status: "failed", detail: "no such kernel" },
    { name: "right", status: "unchecked", metrics: { ms: 3 } },
  ]);
});

test("backends are interleaved, and a cold start gets a new process for each round", async () => {
  const cacheDirectory = createTempDirectory();
  const { contenders } = await runNamedCase(toySuite, "turns", { cacheDirectory });
  expect(readFileSync(join(cacheDirectory, "order"), "utf8")).toBe("a0 b0 b1 a1 a2 b2 ");
  expect(new Set(contenders.flatMap(({ rounds }) => rounds.map(({ pid }) => pid))).size).toBe(4);
});

test("the cases of a group share processes, and skip a backend that timed out", async () => {
  const cacheDirectory = createTempDirectory();
  const pool = new ChildPool({ execArgv });
  const results = [];
  for (const name of ["first", "second", "other"]) {
    results.push((await runNamedCase(toySuite, name, { cacheDirectory }, {}, pool)).contenders);
  }
  await pool.stopAll();
  const [first, second, other] = results.map(([finishes]) => finishes.metrics.pid);
  expect(second).toBe(first);
  expect(other).not.toBe(first);
  expect(results.map(([, hangs]) => hangs.detail)).toEqual([
    "no result in 1 s",
    "in first",
    "no result in 1 s",
  ]);
});
