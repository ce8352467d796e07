import { openDevice } from "@longspan/testing/gpu";
import { afterAll, beforeAll } from "vitest";
import { Gpu } from "../src/gpu/gpu.js";
import { throttlePolling } from "../src/node/throttle-polling.js";

/** One Gpu for the tests of a file or a `describe` block. */
export function useGpu(kind = "full") {
  let gpu: Gpu;
  beforeAll(async () => {
    const device = await openDevice(kind);
    gpu = new Gpu(device, { wrapWait: throttlePolling, onDispose: () => device.destroy() });
  });
  afterAll(() => gpu.dispose());
  return () => gpu;
}
