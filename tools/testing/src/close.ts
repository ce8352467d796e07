/** Throws unless the lengths agree and |actual − expected| ≤ tolerance · (1 + |expected|) everywhere. */
export function expectClose(
  actual: ArrayLike<number | bigint>,
  expected: ArrayLike<number | bigint>,
  tolerance = 1e-4,
  label = "values",
): void {
  if (actual.length !== expected.length) {
    throw new Error(`${label}: expected ${expected.length} elements, got ${actual.length}`);
  }
  const mismatches: number[] = [];
  for (let i = 0; i < expected.length; i++) {
    const [actualValue, expectedValue] = [Number(actual[i]), Number(expected[i])];
    const isClose =
      Number.isFinite(expectedValue) &&
      Math.abs(actualValue - expectedValue) <= tolerance * (1 + Math.abs(expectedValue));
    if (!isClose && !Object.is(actualValue, expectedValue)) mismatches.push(i);
  }
  if (mismatches.length > 0) {
    const examples = mismatches.slice(0, 4).map((i) => `[${i}] expected ${expected[i]}, got ${actual[i]}`);
    throw new Error(`${label}: ${mismatches.length} of ${expected.length} differ: ${examples.join("; ")}`);
  }
}
