import { dynamicSparseAttention, Kernels, qsaIndexer } from "@longspan/kernels-webgpu";
import { dynamicSparseAttentionReference, qsaIndexerReference } from "@longspan/kernels-webgpu/reference";
import { computeMaxAbsError, createEmptyCaches, createRandomFloats, createRotaryTables } from "./data.js";
import { createStorageBuffer, runPass, uploadBuffer } from "./host.js";

const [CAPACITY, BUDGET, RATIO] = [64, 16, 4];
const MAX_SELECTED = BUDGET + RATIO - 1;

const INDEXER = {
  batch: 1,
  tokens: 1,
  heads: 4,
  headSize: 32,
  compressRatio: RATIO,
  tokenBudget: BUDGET,
  packedKey: true,
  rotary: { positions: CAPACITY, width: 16 },
  state: { kind: "resident", capacity: CAPACITY },
} as const;

const ATTENTION = {
  batch: 1,
  tokens: 1,
  heads: 8,
  kvHeads: 2,
  headSize: 64,
  qkv: "packed",
  capacity: CAPACITY,
  maxSelected: MAX_SELECTED,
  counts: false,
} as const;

/**
 * Decodes to four times the selection budget, and returns the largest difference from the float64 references. The
 * indices go from the indexer to the attention without leaving the GPU.
 */
export async function runSparseDecode(device: GPUDevice): Promise<number> {
  const kernels = new Kernels(device);
  const select = qsaIndexer(kernels.profile, INDEXER);
  const attend = dynamicSparseAttention(kernels.profile, ATTENTION);

  const indexerWords = (INDEXER.heads + 1) * INDEXER.headSize;
  const attentionWords = (ATTENTION.heads + 2 * ATTENTION.kvHeads) * ATTENTION.headSize;
  const cacheWords = ATTENTION.kvHeads * CAPACITY * ATTENTION.headSize;
  const weights = {
    ...createRotaryTables(CAPACITY, INDEXER.rotary.width, INDEXER.rotary.width / 2),
    queryNorm: createRandomFloats(INDEXER.headSize, -1),
    keyNorm: createRandomFloats(INDEXER.headSize, -2),
  };
  const shared = {
    selectedIndices: createStorageBuffer(device, MAX_SELECTED),
    scratch: createStorageBuffer(device, Math.max(select.scratchBytes, attend.scratchBytes) / 4),
  };
  const position = createStorageBuffer(device, 1); // For one token, the past length is also `seqlensK`.
  const indexer = {
    ...shared,
    query: createStorageBuffer(device, indexerWords),
    queryNorm: uploadBuffer(device, weights.queryNorm),
    keyNorm: uploadBuffer(device, weights.keyNorm),
    cos: uploadBuffer(device, weights.cos),
    sin: uploadBuffer(device, weights.sin),
    presentKey: createStorageBuffer(device, CAPACITY * INDEXER.headSize),
    blockKeys: createStorageBuffer(device, (CAPACITY / RATIO) * INDEXER.headSize),
    pastLength: position,
  };
  const attention = {
    ...shared,
    query: createStorageBuffer(device, attentionWords),
    keyCache: createStorageBuffer(device, cacheWords),
    valueCache: createStorageBuffer(device, cacheWords),
    seqlensK: position,
    output: createStorageBuffer(device, ATTENTION.heads * ATTENTION.headSize),
  };
  const step = kernels.bindAll([
    { program: select, operands: indexer },
    { program: attend, operands: attention },
  ]);

  let caches = createEmptyCaches(cacheWords);
  let pastKey: ArrayLike<number> = [];
  let error = 0;
  for (let t = 0; t < CAPACITY; t++) {
    const [indexerQuery, query] = [
      createRandomFloats(indexerWords, 2 * t),
      createRandomFloats(attentionWords, 2 * t + 1),
    ];
    device.queue.writeBuffer(indexer.query, 0, indexerQuery);
    device.queue.writeBuffer(attention.query, 0, query);
    device.queue.writeBuffer(position, 0, new Int32Array([t]));
    const output = await runPass(device, step.record, attention.output);

    const { selectedIndices, presentKey } = qsaIndexerReference(INDEXER, {
      ...weights,
      query: indexerQuery,
      pastKey,
    });
    const reference = dynamicSparseAttentionReference(ATTENTION, {
      ...caches,
      query,
      selectedIndices,
      seqlensK: [t],
    });
    error = Math.max(error, computeMaxAbsError(output, reference.output));
    [caches, pastKey] = [reference, presentKey];
  }

  step.dispose();
  for (const buffer of [...Object.values(indexer), ...Object.values(attention)]) buffer.destroy();
  return error;
}
