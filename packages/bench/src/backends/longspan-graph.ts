import { toFloat32 } from "@longspan/ir";
import { type Gpu, profileKernels, Session } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { createRepeatedRun } from "../harness/repeat.js";
import type { Runner } from "../harness/suite.js";
import type { Workload } from "../workloads/workload.js";

const PROFILED_RUNS = 5;

/** The GPU's milliseconds by kernel, divided by the `iterationCount` of `work`. */
export async function measureKernelTimes(
  gpu: Gpu,
  work: () => Promise<unknown>,
  iterationCount: number,
): Promise<Record<string, number>> {
  return Object.fromEntries(
    (await profileKernels(gpu, work)).map(({ name, ms }) => [name, ms / iterationCount]),
  );
}

/** Inputs and outputs stay on the GPU, and caches are updated in place. Nothing is read back in a timed run. */
export async function openLongspanGraph({
  model,
  feeds,
  inPlace,
  result,
  copyCount,
}: Workload): Promise<Runner> {
  const gpu = await openGpu();
  const session = await Session.create(gpu, model);
  const replay = await session.replay(feeds, { state: Object.values(inPlace) });
  const work = (repeatCount: number): Promise<unknown> => replay.run({ repeatCount });
  return {
    run: createRepeatedRun(work, copyCount),
    output: async () => toFloat32((await replay.run({ outputs: [result] }))[result]),
    profile: async () => ({
      "one call": await measureKernelTimes(gpu, () => work(PROFILED_RUNS), PROFILED_RUNS * copyCount),
    }),
  };
}
