import { getTuning } from "../core/default-tuning.js";
import { ceilDiv } from "../core/math.js";
import type { DeviceProfile } from "../core/profile.js";
import type { AttentionConfig, CoalescedAttentionConfig, SimdAttentionConfig } from "../core/tuning.js";

/**
 * How a workgroup's threads divide a tile of query rows (tokens × the heads of one group). The workgroup has
 * `rowThreads · keyThreads · channelThreads` threads, each factor a power of two.
 */
export interface Tiling {
  readonly rowThreads: number;
  /** Each has its own keys and its own softmax; they are merged at the end. */
  readonly keyThreads: number;
  /** These read one key together, and add up their products. */
  readonly channelThreads: number;
  /** Rows per thread. They share each load. */
  readonly threadRows: number;
  /** Keys per thread and step, at most 4. They share each rescaling of the accumulators. */
  readonly threadKeys: number;
  /** This many row threads load a vec4 each and broadcast it to the others. Above 1, it needs subgroups that wide. */
  readonly loadThreads: number;
}

export interface Workload {
  /** Tokens that can share a tile. */
  readonly tokenCount: number;
  readonly groupSize: number;
  /** Of the wider of keys and values. */
  readonly vec4Count: number;
}

const SIMD_LANES = 8;
/** More rows run faster and compile slower. At head size 64, 2, 3 and 4 rows take 5.1, 3.9 and 3.7 ms on lavapipe. */
const ROW_TILES = [
  { maxVec4Count: 32, maxRows: 4, threadKeys: 2 },
  { maxVec4Count: 64, maxRows: 3, threadKeys: 2 },
];
const WIDEST_ROW_TILE = { maxRows: 2, threadKeys: 1 };
/** Token counts are rounded up to one of these, or fill the largest tile, so that few shaders serve them all. */
const TOKEN_CLASSES = [1, 4, 16];

export function chooseTiling(
  profile: DeviceProfile,
  config: CoalescedAttentionConfig | SimdAttentionConfig,
  workload: Workload,
): Tiling {
  return config.kind === "simd"
    ? chooseSimdTiling(profile, workload)
    : chooseCoalescedTiling(config, workload);
}

/** A workgroup is one SIMD vector, and loads are expensive, so its lanes share them. */
function chooseSimdTiling(
  { subgroups }: DeviceProfile,
  { tokenCount, groupSize, vec4Count }: Workload,
): Tiling {
  const width = Math.min(SIMD_LANES, subgroups?.minSize ?? 1);
  if (tokenCount === 1 && groupSize <= 4 && width > 1) {
    // Too few rows to fill the lanes. On lavapipe, 24/8 heads of 128 in f16: 7.4 ms, against 12.9 with a row per lane.
    return {
      rowThreads: 1,
      keyThreads: 1,
      channelThreads: width,
      loadThreads: 1,
      threadRows: groupSize,
      threadKeys: 4,
    };
  }
  const threads = { rowThreads: SIMD_LANES, keyThreads: 1, channelThreads: 1, loadThreads: width };
  // Each load of a key costs a dozen instructions without subgroups, so the loop must be kept short.
  if (width === 1)
    return { ...threads, threadRows: tokenCount === 1 ? 1 : 2, threadKeys: vec4Count > 16 ? 1 : 2 };
  const { maxRows, threadKeys } =
    ROW_TILES.find(({ maxVec4Count }) => vec4Count <= maxVec4Count) ?? WIDEST_ROW_TILE;
  // At head size 128, 3 rows are as fast as 4, and with groups of 3 they leave no lane idle: 16 tokens take 17% less.
  const promptRows = vec4Count > 16 && groupSize % 3 === 0 ? 3 : maxRows;
  const threadRows = Math.min(tokenCount === 1 ? ceilDiv(groupSize, SIMD_LANES) : promptRows, maxRows);
  return { ...threads, threadRows, threadKeys: threadRows === 1 ? 2 * threadKeys : threadKeys };
}

/** Adjacent threads read adjacent vec4s. A thread holds at most 4 rows of 4 vec4s, twice: 128 registers. */
function chooseCoalescedTiling(
  config: CoalescedAttentionConfig,
  { tokenCount, groupSize, vec4Count }: Workload,
): Tiling {
  const channelThreads = Math.max(
    Math.min(config.channelThreads, ceilPowerOfTwo(vec4Count / 2)),
    ceilPowerOfTwo(vec4Count / 4),
  );
  const threadGroupCount = config.workgroupSize / channelThreads;
  const tileTokens = TOKEN_CLASSES.find((maxTokens) => tokenCount <= maxTokens) ?? Number.POSITIVE_INFINITY;
  const tileRows = Math.min(tileTokens * groupSize, 4 * threadGroupCount);
  const rowThreads = ceilPowerOfTwo(tileRows / 4);
  return {
    rowThreads,
    keyThreads: threadGroupCount / rowThreads,
    channelThreads,
    threadRows: ceilDiv(tileRows, rowThreads),
    threadKeys: config.threadKeys,
    loadThreads: 1,
  };
}

export function getMergeTiling(profile: DeviceProfile, tokenCount: number): Tiling {
  const { splitThreads, channelThreads } =
    getTuning(profile).attentionMerge[tokenCount === 1 ? "decode" : "prefill"];
  return {
    keyThreads: splitThreads,
    channelThreads,
    rowThreads: 1,
    loadThreads: 1,
    threadRows: 1,
    threadKeys: 1,
  };
}

function ceilPowerOfTwo(min: number): number {
  return 2 ** Math.max(0, Math.ceil(Math.log2(min)));
}

export function getWorkgroupSize({ rowThreads, keyThreads, channelThreads }: Tiling): number {
  return rowThreads * keyThreads * channelThreads;
}

/** How the keys of a tile are spread over workgroups. The kernel uses as many splits as the real length fills. */
export interface Splitting {
  readonly splitCount: number;
  /** There is no more than one split for this many keys. */
  readonly minKeys: number;
}

/** lavapipe ends a shader's loops after 65535 iterations in all. */
const MAX_STEPS = 60_000;

/** The maximum scratch size that is spent on fitting splits to the cache of a CPU core. */
const MAX_PARTIAL_BYTES = 16 * 2 ** 20;

export interface KeyWork {
  /** Of all heads. */
  readonly tileCount: number;
  readonly slotCount: number;
  /** Set if several tiles read the same keys: the bytes of a key with its value, and of one split's results. */
  readonly reuse?: { readonly slotBytes: number; readonly splitBytes: number };
}

/** `stepKeys` is the keys of one iteration of the kernel. */
export function chooseSplitting(
  config: AttentionConfig,
  stepKeys: number,
  { tileCount, slotCount, reuse }: KeyWork,
): Splitting {
  const { minWorkgroups, minSplitKeys: minKeys, maxUnsplitKeys } = config;
  const usefulSplits =
    slotCount <= maxUnsplitKeys
      ? 1
      : Math.min(ceilDiv(minWorkgroups, tileCount), ceilDiv(slotCount, minKeys));
  const splitCount = Math.max(usefulSplits, ceilDiv(slotCount, MAX_STEPS * stepKeys));
  if (config.kind !== "simd" || !reuse) return { splitCount, minKeys };

  // A CPU core runs tiles one after another, so keys that fit its cache come from memory once.
  const cachedKeys = ceilDiv(config.coreCacheBytes, reuse.slotBytes);
  const cacheSplits = Math.min(
    ceilDiv(slotCount, cachedKeys),
    Math.floor(MAX_PARTIAL_BYTES / reuse.splitBytes),
  );
  const fillsDevice = usefulSplits === 1;
  return {
    splitCount: Math.max(splitCount, cacheSplits),
    minKeys: fillsDevice ? Math.min(cachedKeys, MAX_STEPS * stepKeys) : minKeys,
  };
}
