import type { Check, Output } from "./suite.js";

/** Accepts an output whose every value is within `tolerance` times the largest expected magnitude. */
export function createToleranceCheck(expected: Output, tolerance: number): Check {
  let maxMagnitude = 0;
  for (let i = 0; i < expected.length; i++) maxMagnitude = Math.max(maxMagnitude, Math.abs(expected[i]));
  return (output) => {
    if (output.length !== expected.length) return `${output.length} values, not ${expected.length}`;
    let mismatchCount = 0;
    for (let i = 0; i < expected.length; i++) {
      if (!(Math.abs(output[i] - expected[i]) <= tolerance * maxMagnitude)) mismatchCount++;
    }
    return mismatchCount > 0 ? `${mismatchCount} of ${expected.length} values differ` : undefined;
  };
}
