import { createToleranceCheck } from "../harness/checks.js";
import { createMetricColumn } from "../harness/goals.js";
import { LIMIT_COLUMNS } from "../harness/limit-columns.js";
import {
  type Case,
  type Check,
  type Column,
  LONGSPAN_NAME,
  type Runner,
  type Settings,
} from "../harness/suite.js";
import { type AddWork, buildWorkload, type Workload } from "../workloads/workload.js";

export const KERNEL_COLUMNS: Column[] = [createMetricColumn("ms", "ms"), ...LIMIT_COLUMNS];

/** A graph gets copies of its kernel until they read about this much, counting 16 operations as a byte. */
const COPIES = { software: { bytes: 2 ** 24, maxCount: 8 }, hardware: { bytes: 2 ** 29, maxCount: 32 } };

export interface KernelCase {
  name: string;
  /** The kernel's minimum bytes read and FLOPs, plus any parameters for goals and plots. */
  parameters: { bytes: number; flops: number } & Case["parameters"];
  work: AddWork;
  /** ONNX Runtime's backends. By default `ort`, on the same work. */
  baselines?: Record<string, AddWork>;
  /** Against ONNX Runtime CPU, relative to the largest value. @default 0.002 */
  tolerance?: number;
  /** For operators that ONNX Runtime CPU lacks. */
  oracle?: (workload: Workload) => Promise<Check>;
  timeoutMs?: number;
}

/** A case in which Longspan's Session and ONNX Runtime WebGPU run one small graph. */
export function kernelCase({ adapterKind }: Settings, kernel: KernelCase): Case {
  const { name, parameters, work, baselines = { ort: work }, tolerance = 0.002, timeoutMs = 60_000 } = kernel;
  const { bytes, maxCount } = COPIES[adapterKind];
  const copyCount = Math.min(maxCount, Math.ceil(bytes / (parameters.bytes + parameters.flops / 16)));
  const backends: Record<string, () => Promise<Runner>> = {
    [LONGSPAN_NAME]: async () =>
      (await import("./longspan-graph.js")).openLongspanGraph(buildWorkload(work, copyCount)),
  };
  for (const [baseline, baselineWork] of Object.entries(baselines)) {
    backends[baseline] = async () =>
      (await import("./ort-graph.js")).openOrtGraph(buildWorkload(baselineWork, copyCount));
  }
  const createCpuCheck = async (workload: Workload): Promise<Check> =>
    createToleranceCheck(await (await import("./ort-graph.js")).runOnCpu(workload), tolerance);
  return {
    name,
    parameters,
    backends,
    timeoutMs,
    oracle: () => (kernel.oracle ?? createCpuCheck)(buildWorkload(work, 1)),
  };
}
