import type { Dispatch } from "@longspan/kernels-webgpu";
import { DeviceError } from "./device-error.js";
import type { Gpu } from "./gpu.js";

/** The device's time in one kernel. */
export interface KernelTime {
  name: string;
  dispatchCount: number;
  ms: number;
}

const QUERY_RESOLVE_AND_COPY_SRC = 0x200 | 0x4;
const DISPATCHES_PER_QUERY_SET = 2048;

/** Runs `work`, and returns the device's time in each kernel that it dispatched, slowest first. */
export async function profileKernels(gpu: Gpu, work: () => Promise<unknown>): Promise<KernelTime[]> {
  const profiler = new Profiler(gpu);
  gpu.recordDispatch = (encoder, dispatch) => profiler.record(encoder, dispatch);
  try {
    await work();
  } finally {
    gpu.recordDispatch = undefined;
  }
  return profiler.finish();
}

/** The time of one compute pass: by the device's timestamps or, without that feature, by the host's clock. */
export async function measurePass(gpu: Gpu, record: (pass: GPUComputePassEncoder) => void): Promise<number> {
  if (gpu.device.features.has("timestamp-query")) {
    const profiler = new Profiler(gpu);
    await gpu.runChecked(() => gpu.submit((encoder) => profiler.record(encoder, { name: "pass", record })));
    return (await profiler.finish())[0].ms;
  }
  const startTime = performance.now();
  await gpu.runChecked(() =>
    gpu.run((encoder) => {
      const pass = encoder.beginComputePass();
      record(pass);
      pass.end();
    }),
  );
  return performance.now() - startTime;
}

/** Times each dispatch with timestamp queries, in a separate compute pass. */
class Profiler {
  readonly #batches: { names: string[]; queries: GPUQuerySet }[] = [];

  constructor(readonly gpu: Gpu) {
    if (!gpu.device.features.has("timestamp-query")) {
      throw new DeviceError("missing-feature", {
        problem: "profileKernels needs the timestamp-query feature.",
      });
    }
  }

  record(encoder: GPUCommandEncoder, dispatch: Pick<Dispatch, "name" | "record">): void {
    let batch = this.#batches.at(-1);
    if (!batch || batch.names.length === DISPATCHES_PER_QUERY_SET) {
      const count = 2 * DISPATCHES_PER_QUERY_SET;
      batch = { names: [], queries: this.gpu.device.createQuerySet({ type: "timestamp", count }) };
      this.#batches.push(batch);
    }
    const index = 2 * (batch.names.push(dispatch.name) - 1);
    const pass = encoder.beginComputePass({
      timestampWrites: {
        querySet: batch.queries,
        beginningOfPassWriteIndex: index,
        endOfPassWriteIndex: index + 1,
      },
    });
    dispatch.record(pass);
    pass.end();
  }

  /** Slowest first. */
  async finish(): Promise<KernelTime[]> {
    const times = new Map<string, KernelTime>();
    for (const { names, queries } of this.#batches) {
      const size = 16 * names.length;
      const buffer = this.gpu.device.createBuffer({ size, usage: QUERY_RESOLVE_AND_COPY_SRC });
      const [bytes] = await this.gpu.run(
        (encoder) => encoder.resolveQuerySet(queries, 0, 2 * names.length, buffer, 0),
        [{ buffer, offset: 0, size }],
      );
      const timestamps = new BigUint64Array(bytes.buffer, bytes.byteOffset, 2 * names.length);
      names.forEach((name, index) => {
        const time = times.get(name) ?? { name, dispatchCount: 0, ms: 0 };
        time.dispatchCount++;
        time.ms += Number(timestamps[2 * index + 1] - timestamps[2 * index]) / 1e6;
        times.set(name, time);
      });
      buffer.destroy();
      queries.destroy();
    }
    return [...times.values()].sort((a, b) => b.ms - a.ms);
  }
}
