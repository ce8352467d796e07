export {
  type AdapterSearchOptions,
  findAdapter,
  getNoAdapterHint,
  type NodeAdapter,
} from "./find-adapter.js";
export { openGpu } from "./open-gpu.js";
export { throttlePolling } from "./throttle-polling.js";
export { createFileTuningStore } from "./tuning-store.js";
export { activateDriver, findChromium } from "./vulkan-driver.js";
