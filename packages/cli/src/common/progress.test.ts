import { expect, test } from "vitest";
import { ProgressBar } from "./progress.js";

function captureWrites(terminal: { isTTY?: boolean; columns?: number }, total: number): string[] {
  const writes: string[] = [];
  const bar = new ProgressBar({ ...terminal, write: (text) => writes.push(String(text)) > 0 });
  for (let step = 0; step <= 100; step++) {
    bar.update({ stage: "download", file: "model\x1b[2J.bin", loaded: (total * step) / 100, total });
  }
  bar.clear();
  return writes;
}

test("a log gets a plain line for each tenth of a large file", () => {
  const lines = captureWrites({}, 100 * 2 ** 20);
  expect(lines).toHaveLength(11);
  expect(lines[5]).toBe("████████████░░░░░░░░░░░░  50% of 100.0 MiB  Downloading model[2J.bin\n");
  expect(captureWrites({}, 1000)).toEqual([]);
});

test("a terminal gets one line that fits, and is cleared", () => {
  const writes = captureWrites({ isTTY: true, columns: 30 }, 100 * 2 ** 20);
  expect(writes[0]).toBe(`\r\x1b[K${"░".repeat(24)}   0%`);
  expect(writes.at(-1)).toBe("\r\x1b[K");
});
