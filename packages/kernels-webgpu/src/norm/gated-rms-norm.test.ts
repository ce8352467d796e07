import { describe, test } from "vitest";
import { createRandomInputs, expectLikeReference } from "../../test/recurrent.js";
import { TARGETS, useTarget } from "../../test/targets.js";
import { gatedRmsNormReference } from "../reference/index.js";
import { gatedRmsNorm } from "./gated-rms-norm.js";

describe.each(TARGETS)("on the $device device, as $kind", (target) => {
  const kernels = useTarget(target);

  test.each([
    { rowCount: 3, headCount: 5, headSize: 37, gateColumns: { offset: 7, rowStride: 200 } },
    { rowCount: 2, headCount: 1, headSize: 301, activation: "sigmoid" },
  ])("matches the reference: %j", (shape) => {
    const { rowCount, headCount, headSize, gateColumns } = shape;
    const inputs = createRandomInputs({
      x: rowCount * headCount * headSize,
      gamma: headSize,
      gate: rowCount * (gateColumns?.rowStride ?? headCount * headSize),
    });
    const options = { ...shape, epsilon: 0.01 };
    return expectLikeReference(kernels(), [gatedRmsNorm, gatedRmsNormReference], options, inputs);
  });
});
