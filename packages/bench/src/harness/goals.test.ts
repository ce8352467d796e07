import { expect, test } from "vitest";
import { getVerdict } from "../report/markdown.js";
import { computeMinSpeedup } from "./goals.js";

const createBackendResult = (name, ms, status = "ok") => ({ name, status, metrics: ms ? { ms } : {} });
const createCaseResult = (name, ...contenders) => ({ name, parameters: {}, contenders });
const evaluateGoal = (...results) => {
  const goal = { name: "", ...computeMinSpeedup(results, "ms"), threshold: 2, target: 3 };
  return [goal.value, getVerdict(goal), goal.note];
};

test("a goal is evaluated on the worst case, against the fastest baseline", () => {
  const easy = createCaseResult("easy", createBackendResult("longspan", 1), createBackendResult("ort", 9));
  const hard = createCaseResult(
    "hard",
    createBackendResult("longspan", 2),
    createBackendResult("ort", 8),
    createBackendResult("ort-level4", 5, "wrong"),
  );
  expect(evaluateGoal(easy)).toEqual([9, "target met", "easy"]);
  expect(evaluateGoal(easy, hard)).toEqual([2.5, "threshold met", "worst of 2: hard; ort-level4 wrong"]);
});

test("a wrong output from Longspan misses the goal, however fast", () => {
  const [value, verdict] = evaluateGoal(
    createCaseResult("a", createBackendResult("longspan", 1, "wrong"), createBackendResult("ort", 9)),
  );
  expect([value, verdict]).toEqual([0, "MISSED"]);
});

test("a baseline that timed out gives no speedup", () => {
  const [, verdict, note] = evaluateGoal(
    createCaseResult(
      "a",
      createBackendResult("longspan", 1),
      createBackendResult("ort", undefined, "timed out"),
    ),
  );
  expect([verdict, note]).toEqual(["not measured", "ort timed out on a"]);
});
