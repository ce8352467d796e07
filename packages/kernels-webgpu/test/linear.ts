import { expectClose, Random } from "@longspan/testing";
import { uploadBuffer } from "@longspan/testing/gpu";
import { linear } from "../src/index.js";
import { linearReference } from "../src/reference/index.js";
import { runFloats } from "./targets.js";
import { randomFloats, randomWeight } from "./weights.js";

export const FUSIONS = [
  {},
  { norm: { epsilon: 1e-5 }, bias: "f32" },
  { residual: true },
  { gated: true, norm: { epsilon: 0.1, type: "bf16" }, activation: { kind: "quick-gelu", alpha: 1 } },
  { activation: { kind: "gelu-erf" }, bias: "f16", residual: true },
  {
    gated: true,
    activation: { kind: "gelu-tanh" },
    bias: "bf16",
    residual: true,
    norm: { epsilon: 0, type: "f16" },
  },
  { activation: { kind: "quick-gelu", alpha: 1.702 } },
];

/** Runs `linear` on random operands, and compares it with the float64 reference. */
export async function checkLinear(
  kernels,
  { m, n, k, format, gated, segments, tolerance = 3e-6, ...fusion },
) {
  const random = new Random(m + 100 * n + k);
  const weight = await randomWeight(kernels, random, { rows: n, columns: k, format, gated }, segments);
  const options = { weight: weight.layout, rows: m, ...fusion };
  const inputs = {
    x: randomFloats(random, "f32", m * k),
    gamma: fusion.norm && randomFloats(random, fusion.norm.type ?? "f32", k),
    bias: fusion.bias && randomFloats(random, fusion.bias, n),
    residual: fusion.residual && randomFloats(random, "f32", m * weight.layout.outputs),
  };
  const mapInputs = (change) =>
    Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input && change(input)]));
  const expected = linearReference(options, { ...mapInputs((input) => input.values), weight: weight.values });
  const operands = { ...weight.buffers, ...mapInputs((input) => uploadBuffer(kernels.device, input.bytes)) };
  const program = linear(kernels.profile, options);

  const { y } = await runFloats(kernels, program, operands, { y: expected.length });

  // Rounding errors follow the size of the terms, not that of each sum.
  const size = expected.reduce((max, value) => Math.max(max, Math.abs(value)), 1);
  expectClose(
    y.map((value) => value / size),
    expected.map((value) => value / size),
    tolerance,
  );
  return program;
}
