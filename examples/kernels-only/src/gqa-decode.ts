import { groupQueryAttention, Kernels } from "@longspan/kernels-webgpu";
import { groupQueryAttentionReference } from "@longspan/kernels-webgpu/reference";
import { computeMaxAbsError, createEmptyCaches, createRandomFloats, createRotaryTables } from "./data.js";
import { createStorageBuffer, runPass, uploadBuffer } from "./host.js";

const [HEADS, KV_HEADS, HEAD_SIZE, CAPACITY] = [8, 2, 64, 48];

/** Decodes until the cache is full, and returns the largest difference from the float64 reference. */
export async function runGqaDecode(device: GPUDevice): Promise<number> {
  const kernels = new Kernels(device);
  const options = {
    batch: 1,
    tokens: 1,
    heads: HEADS,
    kvHeads: KV_HEADS,
    headSize: HEAD_SIZE,
    totalLength: CAPACITY,
    qkv: "packed",
    rotary: { channels: HEAD_SIZE, positions: CAPACITY },
  } as const;
  const program = groupQueryAttention(kernels.profile, options);

  const tables = createRotaryTables(CAPACITY, HEAD_SIZE / 2);
  const [tokenWords, cacheWords] = [(HEADS + 2 * KV_HEADS) * HEAD_SIZE, KV_HEADS * CAPACITY * HEAD_SIZE];
  const buffers = {
    query: createStorageBuffer(device, tokenWords),
    keyCache: createStorageBuffer(device, cacheWords),
    valueCache: createStorageBuffer(device, cacheWords),
    seqlensK: createStorageBuffer(device, 1),
    cos: uploadBuffer(device, tables.cos),
    sin: uploadBuffer(device, tables.sin),
    output: createStorageBuffer(device, HEADS * HEAD_SIZE),
    scratch: createStorageBuffer(device, program.scratchBytes / 4),
  };
  const step = kernels.bind(program, buffers); // Once: a step only writes its token and its position.

  let caches = createEmptyCaches(cacheWords);
  let error = 0;
  for (let position = 0; position < CAPACITY; position++) {
    const [query, seqlensK] = [createRandomFloats(tokenWords, position), new Int32Array([position])];
    device.queue.writeBuffer(buffers.query, 0, query);
    device.queue.writeBuffer(buffers.seqlensK, 0, seqlensK);
    const output = await runPass(device, step.record, buffers.output);

    const reference = groupQueryAttentionReference(options, { ...caches, ...tables, query, seqlensK });
    error = Math.max(error, computeMaxAbsError(output, reference.output));
    caches = reference;
  }

  step.dispose();
  for (const buffer of Object.values(buffers)) buffer.destroy();
  return error;
}
