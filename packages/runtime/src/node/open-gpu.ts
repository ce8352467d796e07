import { deviceRequest } from "@longspan/kernels-webgpu";
import { DeviceError } from "../gpu/device-error.js";
import { Gpu } from "../gpu/gpu.js";
import {
  type AdapterSearchOptions,
  findAdapter,
  getNoAdapterHint,
  type NodeAdapter,
} from "./find-adapter.js";
import { throttlePolling } from "./throttle-polling.js";
import { createFileTuningStore } from "./tuning-store.js";

/** Dawn crashes if an instance is collected before its device. */
const inUse = new Set<NodeAdapter>();

/** Opens a hardware adapter or, without one, a software driver. `dispose` closes it. */
export async function openGpu(options: AdapterSearchOptions = {}): Promise<Gpu> {
  const found = await findAdapter(options);
  if (!found) {
    throw new DeviceError("no-adapter", {
      problem: "No WebGPU adapter was found.",
      hint: getNoAdapterHint(),
    });
  }
  inUse.add(found);
  const device = await found.adapter.requestDevice(deviceRequest(found.adapter));
  return new Gpu(device, {
    adapterInfo: found.adapter.info,
    tuningStore: createFileTuningStore(),
    wrapWait: throttlePolling,
    onDispose() {
      device.destroy();
      inUse.delete(found);
    },
  });
}
