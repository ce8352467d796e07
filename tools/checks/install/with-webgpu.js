// Runs a module that is written for a browser, and fails if its device reports an error.
import { pathToFileURL } from "node:url";
import { findAdapter } from "@longspan/runtime/node";

const found = await findAdapter();
if (!found) throw new Error("No WebGPU adapter was found.");
const requestDevice = found.adapter.requestDevice.bind(found.adapter);

/** @type {GPUDevice[]} */
const devices = [];
found.adapter.requestDevice = async (/** @type {GPUDeviceDescriptor | undefined} */ descriptor) => {
  const device = await requestDevice(descriptor);
  device.pushErrorScope("validation");
  devices.push(device);
  return device;
};
const gpu = { requestAdapter: async () => found.adapter };
Object.defineProperty(globalThis, "navigator", { value: { gpu } });

await import(pathToFileURL(process.argv[2]).href);
for (const device of devices) {
  await device.queue.onSubmittedWorkDone();
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
}
console.log(`Devices without an error: ${devices.length}`);
process.exit();
