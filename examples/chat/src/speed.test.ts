import { expect, test } from "vitest";
import { computeSpeed } from "./speed.js";

test("the time to the first token counts in neither the rate nor the plot", () => {
  const { tokensPerSecond, axisMaxMs, points } = computeSpeed([900, 910, 940]);
  expect([tokensPerSecond, axisMaxMs]).toEqual([50, 50]);
  expect(points.map(([, y]) => y)).toEqual([80, 40]);
});

test.each([[[]], [[5]], [[5, 5]]])("times %j give no rate", (times) => {
  expect(computeSpeed(times).tokensPerSecond).toBeUndefined();
});

test("a long response fills the plot and stays inside it", () => {
  const { points } = computeSpeed(Array.from({ length: 200_000 }, (_, index) => 7 * index + (index % 5)));
  expect(points.at(-1)[0]).toBe(100);
  expect(points.every(([, y]) => y >= 0 && y <= 100)).toBe(true);
});
