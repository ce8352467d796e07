import { openDevice } from "@longspan/testing/gpu";
import { expect, onTestFinished, test, vi } from "vitest";
import { createRandomGraph, expectLikeOracle } from "../../test/graphs.js";
import { Gpu } from "./gpu.js";
import { profileKernels } from "./profiler.js";

async function openTestGpu(kind = "baseline") {
  const device = await openDevice(kind);
  onTestFinished(() => device.destroy());
  return new Gpu(device);
}

const createNegationGraph = () => createRandomGraph(({ op, input }) => op.Neg(op.Exp(input([9]))));

test("a validation error rejects the call that caused it", async () => {
  const gpu = await openTestGpu();
  const buffer = gpu.createBuffer("small", 16);
  await expect(gpu.runChecked(() => gpu.write(buffer, 0, new Uint8Array(32)))).rejects.toMatchObject({
    code: "gpu-validation",
  });
  expect(await gpu.runChecked(() => 7)).toBe(7);
});

test("running out of memory says how much was needed and what to reduce", async () => {
  const gpu = await openTestGpu();
  expect(() => gpu.createBuffer("cache", 2 ** 30)).toThrow(
    /"cache" needs 1(\.0)? GiB.*256(\.0)? MiB.*shorten the context/s,
  );

  // A software adapter has all the machine's memory, so the device's error is mocked.
  const pop = gpu.device.popErrorScope.bind(gpu.device);
  vi.spyOn(gpu.device, "popErrorScope").mockImplementationOnce(() =>
    pop().then(() => ({ message: "no memory" })),
  );
  const failure = gpu.runChecked(() => gpu.createBuffer("cache", 3 * 2 ** 20));
  await expect(failure).rejects.toMatchObject({
    code: "out-of-memory",
    message: expect.stringMatching(/total buffer size of 3(\.0)? MiB/),
  });
});

test("losing the device rejects calls that wait, and later ones", async () => {
  const gpu = await openTestGpu();
  const waiting = gpu.wait(new Promise(() => {}));
  gpu.device.destroy();
  await expect(waiting).rejects.toMatchObject({ code: "device-lost" });
  await expect(gpu.runChecked(() => 1)).rejects.toMatchObject({ code: "device-lost" });
});

test("a caller's device stays usable after disposal", async () => {
  const gpu = await openTestGpu();
  gpu.createBuffer("left over", 64);
  gpu.dispose();
  expect(gpu.liveBytes).toBe(0);
  expect(await expectLikeOracle(new Gpu(gpu.device), createNegationGraph())).toBe(2);
});

test("a profile counts each kernel's dispatches", async () => {
  const gpu = await openTestGpu("full");
  const times = await profileKernels(gpu, () => expectLikeOracle(gpu, createNegationGraph()));
  expect(times.map(({ name, dispatchCount }) => [name, dispatchCount]).sort()).toEqual([
    ["map-Exp", 1],
    ["map-Neg", 1],
  ]);
});
