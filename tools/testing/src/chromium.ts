import { type Browser, chromium } from "playwright-core";
import { findChromium } from "../../../packages/runtime/src/node/vulkan-driver.js";

/** Tests may reach only their own servers. */
const FLAGS = [
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-first-run",
  "--enable-unsafe-webgpu",
];

/** The options of a headless Chromium with WebGPU. Throws if there is none to start. */
export function getChromiumOptions(): { executablePath: string; args: string[] } {
  const executablePath = findChromium();
  if (executablePath) return { executablePath, args: FLAGS };
  throw new Error("The browser tests need Chromium or Chrome on PATH. Install it, or set CHROMIUM_PATH.");
}

export function launchChromium(): Promise<Browser> {
  return chromium.launch(getChromiumOptions());
}
