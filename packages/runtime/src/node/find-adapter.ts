import { withMutedStderr } from "./mute-stderr.js";
import { probeSystemAdapter } from "./probe-system-adapter.js";
import {
  activateDriver,
  canInstallLavapipe,
  findLavapipe,
  findSwiftShader,
  installLavapipe,
  openLoader,
} from "./vulkan-driver.js";

/** Dawn offers subgroup matrices only as an unsafe API, and withholds `shader-f16` from NVIDIA's Vulkan driver. */
const DAWN_TOGGLES = [
  "enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia",
  "disable-dawn-features=timestamp_quantization",
];

export interface AdapterSearchOptions {
  /** Called when a software driver is installed or selected. Writes to standard error by default. */
  log?: (message: string) => void;
  /** Passed to Dawn, such as `backend=null`. */
  dawnFlags?: string[];
}

export interface NodeAdapter {
  adapter: GPUAdapter;
  /** Dawn's instance. Keep it while the adapter's device lives, then drop it so that Node can exit. */
  gpu: GPU;
}

/**
 * The adapter of the driver in `VK_DRIVER_FILES` or `VK_ICD_FILENAMES`. Otherwise a hardware adapter, then
 * lavapipe (installed if `LONGSPAN_INSTALL_DRIVER` is 1 and micromamba is on PATH), then Chromium's SwiftShader.
 */
export async function findAdapter(options: AdapterSearchOptions = {}): Promise<NodeAdapter | undefined> {
  const { log = console.error, dawnFlags = [] } = options;
  const { create } = await import("webgpu");
  const flags = [...DAWN_TOGGLES, ...dawnFlags];
  const requestWithWarnings = async (): Promise<NodeAdapter | undefined> => {
    const gpu = create(flags);
    const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
    return adapter ? { adapter, gpu } : undefined;
  };
  // Dawn enumerates the adapters, and prints its warnings, before `requestAdapter` returns.
  const requestAdapter = (): Promise<NodeAdapter | undefined> => withMutedStderr(requestWithWarnings);

  const driverManifest = process.env.VK_ICD_FILENAMES;
  if (driverManifest) activateDriver(driverManifest);
  if (process.platform !== "linux") return requestWithWarnings();
  // The warnings say why the user's driver fails.
  if (findDriverVariable()) return (await requestAdapter()) ?? requestWithWarnings();

  const mayNeedLavapipe = findLavapipe() !== undefined || canInstallLavapipe();
  const shouldTrySystem = !mayNeedLavapipe || (await probeSystemAdapter(flags));
  const systemAdapter = shouldTrySystem && openLoader() ? await requestAdapter() : undefined;
  if (systemAdapter) return systemAdapter;

  for (const findDriver of [async () => findLavapipe() ?? (await installLavapipe(log)), findSwiftShader]) {
    const driver = await findDriver();
    if (!driver) continue;
    activateDriver(driver.manifest);
    const softwareAdapter = await requestAdapter();
    if (softwareAdapter) {
      log(`No GPU found: using ${driver.name}, a software Vulkan driver. It is far slower than a GPU.`);
      return softwareAdapter;
    }
    delete process.env.VK_ICD_FILENAMES;
  }
  return undefined;
}

/** What to do when `findAdapter` finds nothing. */
export function getNoAdapterHint(): string {
  const variable = findDriverVariable();
  if (variable)
    return `${variable} names ${process.env[variable]}, which gives no adapter. Correct it or unset it.`;
  return process.platform === "linux"
    ? "Install your GPU's Vulkan driver. Without a GPU, install micromamba: `longspan doctor`, or a program that runs with LONGSPAN_INSTALL_DRIVER=1, then sets up a software driver."
    : "Install or update your GPU's driver.";
}

/** The variable that restricts the Vulkan loader to the user's driver. The first is the newer name, and has priority. */
function findDriverVariable(): string | undefined {
  return ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].find((name) => process.env[name]);
}
