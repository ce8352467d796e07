import {
  createPoisonedBuffer,
  DEVICE_KINDS,
  downloadBuffer,
  getAdapterInfo,
  openDevice,
  submitPass,
} from "@longspan/testing/gpu";
import { afterAll, beforeAll, expect } from "vitest";
import { Kernels, profileOf } from "../src/index.js";

/** Every device, with the parameters of every kind of adapter. */
export const TARGETS = DEVICE_KINDS.flatMap((device) =>
  ["software", "hardware"].map((kind, index) => ({
    device,
    kind,
    index: 2 * DEVICE_KINDS.indexOf(device) + index,
  })),
);

/**
 * For kernels that compile slowly. The hardware parameters run only at the wider subgroups, which are closer to a
 * GPU's. With LONGSPAN_SEEDS set, these are all the targets.
 */
export const MAIN_TARGETS = TARGETS.filter(
  ({ device, kind }) => process.env.LONGSPAN_SEEDS || device !== "full" || kind !== "hardware",
);

/** Opens the target for the enclosing suite. The result makes `Kernels`, optionally with a changed profile. */
export function useTarget({ device: deviceKind, kind }) {
  let device: GPUDevice;
  let shared: Kernels;
  const create = (changes) =>
    new Kernels(device, { ...profileOf(device, getAdapterInfo(device)), kind, ...changes });
  beforeAll(async () => {
    device = await openDevice(deviceKind);
    shared = create({});
  });
  afterAll(() => device.destroy());
  return (changes = undefined) => (changes ? create(changes) : shared);
}

/** Runs a program and returns its f32 outputs, given their lengths. Checks that nothing is written past them. */
export async function runFloats(kernels, program, inputs, lengths: Record<string, number>) {
  const { device } = kernels;
  const names = Object.keys(lengths);
  const outputs = Object.fromEntries(
    names.map((name) => [name, createPoisonedBuffer(device, 4 * lengths[name] + 4)]),
  );
  const operands = { ...inputs, ...outputs, scratch: createPoisonedBuffer(device, program.scratchBytes) };
  await submitPass(device, (pass) => kernels.bind(program, operands).record(pass));
  const results: Record<string, Float32Array> = {};
  for (const name of names) {
    const values = new Float32Array(await downloadBuffer(device, outputs[name]));
    expect(values[lengths[name]]).toBeNaN();
    results[name] = values.subarray(0, lengths[name]);
  }
  return results;
}
