import { expectClose, Random } from "@longspan/testing";
import { uploadBuffer } from "@longspan/testing/gpu";
import { describe, expect, test } from "vitest";
import { runFloats, TARGETS, useTarget } from "../../test/targets.js";
import { randomFloats } from "../../test/weights.js";
import { layerNormReference, rmsNormReference } from "../reference/index.js";
import { layerNorm, rmsNorm } from "./norm.js";

const NORMS = { rms: [rmsNorm, rmsNormReference], layer: [layerNorm, layerNormReference] };

async function checkNorm(kernels, { name, ...shape }) {
  const options = { epsilon: 1e-5, ...shape };
  const { rows, width, gammaType = "f32", skip, bias, beta, sum } = options;
  const random = new Random(width);
  const inputs = Object.entries({
    x: randomFloats(random, "f32", rows * width),
    gamma: randomFloats(random, gammaType, width),
    skip: skip && randomFloats(random, "f32", skip.rows * width),
    bias: bias && randomFloats(random, gammaType, width),
    beta: beta && randomFloats(random, gammaType, width),
  }).filter(([, input]) => input);
  const [operator, reference] = NORMS[name];
  const operands = Object.fromEntries(
    inputs.map(([key, { bytes }]) => [key, uploadBuffer(kernels.device, bytes)]),
  );
  const lengths = { y: rows * width, ...(sum && { sum: rows * width }) };

  const actual = await runFloats(kernels, operator(kernels.profile, options), operands, lengths);

  const expected = reference(options, Object.fromEntries(inputs.map(([key, { values }]) => [key, values])));
  for (const output of Object.keys(lengths)) expectClose(actual[output], expected[output], 1e-5, output);
}

describe.each(TARGETS)("on the $device device, as $kind", (target) => {
  const kernels = useTarget(target);

  test.each([
    { name: "rms", rows: 3, width: 576 },
    { name: "rms", rows: 2, width: 1, gammaType: "bf16" },
    { name: "rms", rows: 6, width: 1031, gammaType: "f16", skip: { rows: 3 }, bias: true, sum: true },
    { name: "layer", rows: 5, width: 64, gammaType: "bf16", beta: true, skip: { rows: 5 }, sum: true },
    { name: "layer", rows: 1, width: 301 },
  ])("matches the reference: %j", async (options) => {
    await checkNorm(kernels(), options);
  });

  test("is correct where squares would overflow f16", async () => {
    const { device, profile } = kernels();
    const operands = {
      x: uploadBuffer(device, Float32Array.of(800, 1, -1, 2)),
      gamma: uploadBuffer(device, new Uint16Array(4).fill(0x3c00)),
    };
    const program = rmsNorm(profile, { rows: 1, width: 4, epsilon: 0, gammaType: "f16" });
    const { y } = await runFloats(kernels(), program, operands, { y: 4 });
    expectClose(
      y,
      [800, 1, -1, 2].map((value) => value / Math.sqrt(640_006 / 4)),
      1e-6,
    );
  });
});

describe("edge cases", () => {
  const kernels = useTarget(TARGETS[0]);

  test("supports a grid above 65535", () => checkNorm(kernels(), { name: "rms", rows: 65_539, width: 4 }));

  test("takes a very long row", () => checkNorm(kernels(), { name: "layer", rows: 1, width: 600_001 }));

  test("a layer norm keeps a small variance with a large mean", async () => {
    const { device, profile } = kernels();
    const operands = {
      x: uploadBuffer(device, Float32Array.of(10_001, 9_999, 10_001, 9_999)),
      gamma: uploadBuffer(device, new Float32Array(4).fill(1)),
    };
    const { y } = await runFloats(
      kernels(),
      layerNorm(profile, { rows: 1, width: 4, epsilon: 0 }),
      operands,
      { y: 4 },
    );
    expectClose(y, [1, -1, 1, -1], 1e-6);
  });

  test("rejects an empty row", () => {
    expect(() => rmsNorm(kernels().profile, { rows: 1, width: 0, epsilon: 0 })).toThrow(
      "width must be a positive",
    );
  });
});
