import { deviceRequest } from "@longspan/kernels-webgpu";
import { DeviceError } from "./device-error.js";
import { Gpu } from "./gpu.js";

/** Opens the browser's fastest adapter, in a page or a worker. `dispose` closes it. */
export async function openGpu(): Promise<Gpu> {
  const adapter = await globalThis.navigator?.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    throw new DeviceError("no-adapter", {
      problem: "WebGPU is not available here.",
      hint: "Use a current browser, on an https or localhost page. In Node, import from the /node subpath.",
    });
  }
  const device = await adapter.requestDevice(deviceRequest(adapter));
  return new Gpu(device, { onDispose: () => device.destroy() });
}
