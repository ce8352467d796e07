import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

/** Its arguments are the URL of the `webgpu` module, and Dawn's flags. */
const PROBE_SCRIPT = `
  const { create } = await import(process.argv[1]);
  const gpu = create(process.argv.slice(2));
  process.stdout.write(String(Boolean(await gpu.requestAdapter())), () => process.exit());
`;

/**
 * Whether the system's Vulkan drivers provide an adapter, tested in a child process. A driver's libraries stay loaded even
 * when Dawn rejects it, and would then shadow the newer ones of the same name that our lavapipe needs.
 */
export async function probeSystemAdapter(dawnFlags: readonly string[]): Promise<boolean> {
  const webgpu = pathToFileURL(createRequire(import.meta.url).resolve("webgpu")).href;
  const args = ["--input-type=module", "--eval", PROBE_SCRIPT, "--", webgpu, ...dawnFlags];
  const env = { ...process.env, NODE_OPTIONS: "", ELECTRON_RUN_AS_NODE: "1" };
  // A driver may also crash, before or after the answer.
  const { stdout } = await promisify(execFile)(process.execPath, args, { env }).catch((error) => error);
  return stdout === "true";
}
