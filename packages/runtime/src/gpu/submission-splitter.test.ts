import { expect, test } from "vitest";
import { SubmissionSplitter } from "./submission-splitter.js";

const DISPATCHES = Array.from({ length: 200 }, (_, index) => index);
const CHUNK = { kind: "prefill", flops: 4e12 };

function createSplitter() {
  const clock = { time: 0 };
  const splitter = new SubmissionSplitter(() => clock.time);
  const runWork = (work, ms) => {
    const endMeasurement = splitter.startMeasurement(work);
    clock.time += ms;
    endMeasurement();
  };
  return { clock, splitter, runWork };
}

test("before any measurement, a large pass is divided as far as it can be, and a small one is not", () => {
  const { splitter } = createSplitter();
  expect(splitter.split(DISPATCHES, CHUNK)).toEqual(DISPATCHES.map((dispatch) => [dispatch]));
  expect(splitter.split(DISPATCHES, { kind: "prefill", flops: 1e9 })).toEqual([DISPATCHES]);
  expect(splitter.split([], CHUNK)).toEqual([[]]);
});

test.each([
  [20, 1],
  [250, 3],
  [6950, 70],
])("a pass that took %i ms becomes %i submissions, in order", (ms, count) => {
  const { splitter, runWork } = createSplitter();
  runWork(CHUNK, ms);
  const lists = splitter.split(DISPATCHES, CHUNK);
  expect(lists).toHaveLength(count);
  expect(lists.flat()).toEqual(DISPATCHES);
  expect(Math.max(...lists.map(({ length }) => length))).toBe(Math.ceil(DISPATCHES.length / count));
});

test("time in the queue and idle time do not count, and completions may be reported together", () => {
  const { clock, splitter } = createSplitter();
  clock.time += 60_000;
  const endMeasurements = [1, 2, 3, 4].map(() => splitter.startMeasurement(CHUNK));
  clock.time += 4 * 250;
  for (const endMeasurement of endMeasurements) endMeasurement();
  expect(splitter.split(DISPATCHES, CHUNK)).toHaveLength(3);
});

test("it follows a device that slows down, and decode's speed says nothing of prefill's", () => {
  const { splitter, runWork } = createSplitter();
  for (let count = 0; count < 50; count++) runWork(CHUNK, 50);
  for (let count = 0; count < 4; count++) runWork(CHUNK, 1000);
  runWork({ kind: "decode", flops: 1e15 }, 1000);
  expect(splitter.split(DISPATCHES, CHUNK)).toHaveLength(10);
});
