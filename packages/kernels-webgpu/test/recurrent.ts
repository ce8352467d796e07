import { expectClose, Random } from "@longspan/testing";
import { downloadBuffer, uploadBuffer } from "@longspan/testing/gpu";
import { runFloats } from "./targets.js";

/** Random f32 operands with these lengths. An operand with a falsy length is omitted. */
export function createRandomInputs(lengths, seed = 1) {
  const random = new Random(seed);
  const entries = Object.entries(lengths).filter(([, length]) => length);
  return Object.fromEntries(entries.map(([name, length]) => [name, random.floats(length)]));
}

/** Compares `y`, and the state that the kernel updates in place, with the reference's. Returns the program. */
export async function expectLikeReference(kernels, [operator, reference], options, inputs, tolerance = 1e-5) {
  const { device, profile } = kernels;
  const operands = Object.fromEntries(
    Object.entries(inputs).map(([name, values]) => [name, uploadBuffer(device, values)]),
  );
  const expected = reference(options, inputs);
  const program = operator(profile, options);

  const { y } = await runFloats(kernels, program, operands, { y: expected.y.length });

  expectClose(y, expected.y, tolerance, "y");
  if (operands.state) {
    const state = new Float32Array(await downloadBuffer(device, operands.state), 0, expected.state.length);
    expectClose(state, expected.state, tolerance, "state");
  }
  return program;
}
