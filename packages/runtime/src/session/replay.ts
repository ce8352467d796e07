import type { HostTensor } from "@longspan/ir";
import type { Gpu } from "../gpu/gpu.js";
import type { Plan } from "../plan/plan.js";
import { getBinding } from "../tensor/memory.js";
import { decodeTensor } from "../tensor/storage.js";

/** Runs a plan `repeatCount` times on its uploaded inputs, and reads back the outputs of these names. */
export async function executePlan(
  gpu: Gpu,
  plan: Plan,
  names: readonly string[],
  repeatCount = 1,
): Promise<Record<string, HostTensor>> {
  const outputs = [...plan.outputs].filter(([name]) => names.includes(name));
  const ranges = outputs.map(([, tensor]) => ({ ...getBinding(tensor), size: tensor.byteLength }));
  const runs = Array.from({ length: repeatCount }, () => plan.dispatches);
  const bytes = await plan.checkOverflow(gpu.run((encoder) => gpu.compute(encoder, ...runs), ranges));
  return Object.fromEntries(
    outputs.map(([name, tensor], index) => [name, decodeTensor(tensor, tensor.storage, bytes[index])]),
  );
}

/** One run of a graph, with its inputs kept on the device. */
export interface Replay {
  readonly dispatchCount: number;
  /** Runs it `repeatCount` times in one submission, then reads back the outputs that are named, if any. */
  run(options?: { repeatCount?: number; outputs?: readonly string[] }): Promise<Record<string, HostTensor>>;
  dispose(): void;
}
