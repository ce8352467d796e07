import { expectClose } from "@longspan/testing";
import { uploadBuffer } from "@longspan/testing/gpu";
import { expect, test } from "vitest";
import { runFloats, TARGETS, useTarget } from "../../test/targets.js";
import { erf } from "../reference/linear.js";
import { activations } from "./activations.js";
import { createLaunch } from "./launch.js";

const kernels = useTarget(TARGETS[0]);
const sizes = [
  0,
  1e-20,
  1e-4,
  0.25,
  50,
  90,
  800,
  1e30,
  ...Array.from({ length: 400 }, (_, i) => (i + 1) / 41),
];
const points = Float32Array.from([...sizes, ...sizes.slice(1).map((size) => -size)]);

async function evaluate(expression) {
  const launch = createLaunch("apply", points.length, {
    read: { points: ["f32", "x"] },
    write: { y: ["f32", "y"] },
    imports: [activations],
    source: `
      @compute @workgroup_size(1)
      fn main(@builtin(workgroup_id) id: vec3u) { let x = points[id.x]; y[id.x] = ${expression}; }`,
  });
  const program = { launches: [launch], scratchBytes: 0 };
  return (
    await runFloats(kernels(), program, { x: uploadBuffer(kernels().device, points) }, { y: points.length })
  ).y;
}

test.each([
  ["sigmoid(x)", (x) => 1 / (1 + Math.exp(-x))],
  ["safe_tanh(x)", Math.tanh],
  ["erf(x)", erf],
  ["quick_gelu(x, 1.702)", (x) => x / (1 + Math.exp(-1.702 * x))],
  ["gelu_tanh(x)", (x) => 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)))],
  ["gelu_erf(x)", (x) => 0.5 * x * (1 + erf(x / Math.SQRT2))],
])("%s is accurate from very small to very large arguments", async (expression, reference) => {
  expectClose(await evaluate(expression), [...points].map(reference), 1e-6);
});

test("tanh keeps its relative precision near zero", async () => {
  expect((await evaluate("safe_tanh(x)"))[1]).toBe(points[1]);
});

test("the reference erf gives the tabulated values", () => {
  expectClose([0.5, -1, 2].map(erf), [0.5204998778, -0.8427007929, 0.995322265], 1e-10);
});
