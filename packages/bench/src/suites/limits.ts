import type { Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { RATE_COLUMNS } from "../harness/limit-columns.js";
import { createRepeatedRun } from "../harness/repeat.js";
import { sum } from "../harness/statistics.js";
import type { Case, Runner, Suite } from "../harness/suite.js";
import {
  createArithmeticShader,
  createReadShader,
  type LimitShader,
  READ_PATTERNS,
  type ReadPattern,
} from "../workloads/limit-shaders.js";

/** Just under the default binding limit, and a multiple of each pattern's span. */
const BLOCK_BYTES = 2 ** 17 * 33 * 31;
/** 1 GB: twenty times an H100's L2 cache. */
const HARDWARE_BLOCK_COUNT = 8;
/** Each divides the 24 × 2ⁿ multiply-adds of a run. */
const CHAIN_COUNTS = [8, 12, 24];

/**
 * Reads `blockCount` blocks in as few dispatches as the binding limit allows. A large GPU reads one block in 45 µs,
 * of which the barrier between dispatches would be a significant fraction.
 */
async function openReadShader(pattern: ReadPattern, blockCount: number): Promise<Runner> {
  const gpu = await openGpu();
  const { maxStorageBufferBindingSize, maxBufferSize } = gpu.device.limits;
  let bufferCount = 1;
  while ((blockCount / bufferCount) * BLOCK_BYTES > Math.min(maxStorageBufferBindingSize, maxBufferSize))
    bufferCount *= 2;
  const bufferBytes = (blockCount / bufferCount) * BLOCK_BYTES;
  return openShader(gpu, createReadShader(pattern, bufferBytes), bufferBytes, bufferCount);
}

async function openShader(
  gpu: Gpu,
  shader: LimitShader,
  bufferBytes: number,
  bufferCount: number,
): Promise<Runner> {
  const { device } = gpu;
  const module = device.createShaderModule({ code: shader.source });
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  const result = gpu.createBuffer("result", 4 * shader.workgroupCount * shader.workgroupSize);
  const ones = new Uint32Array(Math.min(bufferBytes, BLOCK_BYTES) / 4).fill(1);
  const groups = Array.from({ length: bufferCount }, () => {
    const data = gpu.createBuffer("data", bufferBytes);
    for (let offset = 0; offset < bufferBytes; offset += ones.byteLength) gpu.write(data, offset, ones);
    const entries = [data, result].map((buffer, binding) => ({ binding, resource: { buffer } }));
    return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  });
  return {
    run: createRepeatedRun((count) =>
      gpu.run((encoder) => {
        const pass = encoder.beginComputePass();
        pass.setPipeline(pipeline);
        for (let i = 0; i < count * bufferCount; i++) {
          pass.setBindGroup(0, groups[i % bufferCount]);
          pass.dispatchWorkgroups(shader.workgroupCount);
        }
        pass.end();
      }),
    ),
    async output() {
      const [bytes] = await gpu.run(() => {}, [{ buffer: result, offset: 0, size: result.size }]);
      return [bufferCount * sum([...new Uint32Array(bytes.buffer)])];
    },
  };
}

function createSumOracle(expected: number): Case["oracle"] {
  return async () => (output) =>
    output[0] === expected ? undefined : `did ${output[0]} of ${expected} steps`;
}

export const suite: Suite = {
  title: "The adapter's limits",
  description:
    "Shaders that only read, or only multiply and add in f32. The best row of each kind is the limit that the kernels' percentages refer to.",
  cases({ adapterKind }): Case[] {
    const blockCount = adapterKind === "hardware" ? HARDWARE_BLOCK_COUNT : 1;
    const stepCount = 24 * 2 ** (adapterKind === "hardware" ? 30 : 26);
    return [
      {
        name: "read",
        parameters: { bytes: blockCount * BLOCK_BYTES },
        backends: Object.fromEntries(
          READ_PATTERNS.map((pattern) => [pattern, () => openReadShader(pattern, blockCount)]),
        ),
        oracle: createSumOracle((blockCount * BLOCK_BYTES) / 4),
      },
      {
        name: "multiply-add",
        parameters: { flops: 2 * stepCount },
        backends: Object.fromEntries(
          CHAIN_COUNTS.map((chainCount) => [
            `${chainCount} chains`,
            async () => openShader(await openGpu(), createArithmeticShader(chainCount, stepCount), 4096, 1),
          ]),
        ),
        oracle: createSumOracle(stepCount),
      },
    ];
  },
  columns: RATE_COLUMNS,
};
