import { execFile } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { constants, homedir, tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";

/** A software Vulkan driver on this machine. */
export interface VulkanDriver {
  name: "lavapipe" | "SwiftShader";
  /** The value for `VK_ICD_FILENAMES`. */
  manifest: string;
}

const LOADER = "libvulkan.so.1";
const RTLD_NODELETE = 0x1000;
const CHROMIUM_COMMANDS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const CHROMIUM_DIRECTORIES = ["/usr/lib/chromium", "/usr/lib64/chromium-browser", "/opt/google/chrome"];

/** Where lavapipe and its loader are installed. */
export function getLavapipePrefix(): string {
  return join(getCacheDirectory(), "lavapipe");
}

export function getCacheDirectory(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "longspan");
}

export function findLavapipe(): VulkanDriver | undefined {
  // The marker is written last, so an interrupted installation is done again.
  if (!existsSync(join(getLavapipePrefix(), "complete"))) return undefined;
  const directory = join(getLavapipePrefix(), "share", "vulkan", "icd.d");
  return { name: "lavapipe", manifest: join(directory, readdirSync(directory)[0]) };
}

/** Only with consent: the command line and the repository's scripts set the variable, and a library must not. */
export function canInstallLavapipe(): boolean {
  return process.env.LONGSPAN_INSTALL_DRIVER === "1" && findExecutable("micromamba") !== undefined;
}

/** Installs lavapipe from conda-forge, if `canInstallLavapipe`. */
export async function installLavapipe(log: (message: string) => void): Promise<VulkanDriver | undefined> {
  const micromamba = findExecutable("micromamba");
  if (!micromamba || !canInstallLavapipe()) return undefined;
  const prefix = getLavapipePrefix();
  log(`No GPU found. Installing lavapipe, a software Vulkan driver, from conda-forge into ${prefix}.`);
  const packages = ["--override-channels", "-c", "conda-forge", "mesa-lavapipe", "libvulkan-loader"];
  try {
    await mkdir(dirname(prefix), { recursive: true });
    await promisify(execFile)(micromamba, ["create", "--yes", "--quiet", "--prefix", prefix, ...packages]);
    await writeFile(join(prefix, "complete"), "");
  } catch (error) {
    log(`Could not install lavapipe: ${(error as Error).message}`);
  }
  return findLavapipe();
}

/** The Chromium or Chrome that `CHROMIUM_PATH` names, or else the first on PATH. */
export function findChromium(): string | undefined {
  return process.env.CHROMIUM_PATH ?? CHROMIUM_COMMANDS.map(findExecutable).find(Boolean);
}

export function findSwiftShader(): VulkanDriver | undefined {
  const commandDirectories = CHROMIUM_COMMANDS.flatMap((command) => findExecutable(command) ?? []).map(
    (path) => dirname(realpathSync(path)),
  );
  const manifest = [...commandDirectories, ...CHROMIUM_DIRECTORIES]
    .map((directory) => join(directory, "vk_swiftshader_icd.json"))
    .find((path) => existsSync(path));
  return manifest ? { name: "SwiftShader", manifest } : undefined;
}

/** Makes this process and its children use the driver that `manifest` describes. */
export function activateDriver(manifest: string): void {
  process.env.VK_ICD_FILENAMES = manifest;
  process.env.XDG_RUNTIME_DIR ??= tmpdir(); // Mesa complains without it.
  // Machines with no GPU often have no Vulkan loader either, but both drivers come with one.
  const loader = [
    dirname(manifest),
    join(dirname(manifest), "../../../lib"),
    join(getLavapipePrefix(), "lib"),
  ]
    .map((directory) => join(directory, LOADER))
    .find((path) => existsSync(path));
  if (loader) openLoader(loader);
}

/** Loads a Vulkan loader permanently, so that Dawn finds it by name. False if there is none. */
export function openLoader(file = LOADER): boolean {
  try {
    process.dlopen({ exports: {} }, file, constants.dlopen.RTLD_NOW | RTLD_NODELETE);
    return true;
  } catch (error) {
    return (error as Error).message.includes("did not self-register"); // It opened, but is no Node addon.
  }
}

function findExecutable(command: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((directory) => join(directory, command))
    .find((path) => existsSync(path));
}
