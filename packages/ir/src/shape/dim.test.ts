import { Random } from "@longspan/testing";
import { expect, test } from "vitest";
import { addDims, divDims, isAtLeast, isSameDim, maxDim, mulDims, simplifyDim, subDims } from "./dim.js";

test.each([
  ["s17 + s16", "s16 + s17"],
  ["(a + 1)*(a - 1) - a**2", -1],
  ["1 - 2*(b - a)", "2*a - 2*b + 1"],
  ["batch size", "batch size"],
  ["floor(a*b/2)", "floor(a*b/2)"],
  ["(".repeat(10_000), "(".repeat(10_000)],
])("simplifies case %#", (text, expected) => {
  expect(simplifyDim(text)).toBe(expected);
});

test("text that is no polynomial acts as one symbol", () => {
  const opaque = "Max(1, {a}*b%2)";
  expect(subDims(addDims(mulDims(opaque, 2), "c"), addDims(opaque, "c"))).toBe(opaque);
});

test("arithmetic agrees with substituting numbers, and division undoes multiplication", () => {
  const random = new Random(3);
  const generateExpression = (depth) =>
    depth === 0
      ? ["a", "b", "c", "2", "3"][random.integer(5)]
      : `(${generateExpression(depth - 1)} ${"+-*"[random.integer(3)]} ${generateExpression(random.integer(depth))})`;
  const evaluateDim = (dim) => new Function("a", "b", "c", `return 0 + ${dim}`)(5, 11, 23);
  for (let run = 0; run < 300; run++) {
    const [x, y] = [generateExpression(3), generateExpression(2)];
    expect(evaluateDim(subDims(x, y))).toBe(evaluateDim(x) - evaluateDim(y));
    expect(evaluateDim(mulDims(x, y))).toBe(0 + evaluateDim(x) * evaluateDim(y));
    if (simplifyDim(y) !== 0) expect(isSameDim(divDims(mulDims(x, y), y), x)).toBe(true);
  }
});

test("comparisons are true only if they hold for every size", () => {
  expect([isAtLeast("p + s", "s"), isAtLeast("p", "s"), isAtLeast("s", 1), isSameDim(null, null)]).toEqual([
    true,
    false,
    false,
    false,
  ]);
  expect([maxDim("p", "s"), divDims("2*s + 1", 2)]).toEqual([null, null]);
});
