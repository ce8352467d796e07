import { findAdapter, getNoAdapterHint } from "../../../packages/runtime/src/node/find-adapter.js";

/** Chooses the driver once, for the test workers to inherit. With no adapter the run fails: nothing is skipped. */
export default async function requireAdapter(): Promise<void> {
  process.env.LONGSPAN_INSTALL_DRIVER ??= "1";
  if (!(await findAdapter())) throw new Error(`The tests need a WebGPU adapter. ${getNoAdapterHint()}`);
}
