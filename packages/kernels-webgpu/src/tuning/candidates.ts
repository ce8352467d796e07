import type { GroupQueryAttentionOptions } from "../attention/group-query-attention.js";
import { getAttentionKey, selectAttentionConfig, supportsAttention } from "../attention/schedule.js";
import {
  createMatrixConfig,
  createRegisterConfig,
  createStreamedConfig,
  DECODE_ATTENTION,
  getTuning,
  MATRIX_ATTENTION,
  PREFILL_ATTENTION,
} from "../core/default-tuning.js";
import type { DeviceProfile } from "../core/profile.js";
import {
  type AttentionConfig,
  findRowClass,
  type KernelConfig,
  type LinearConfig,
  type RowClass,
} from "../core/tuning.js";
import type { LinearOptions } from "../linear/fusion.js";
import { getLinearKey, selectLinearConfig, supportsLinear } from "../linear/linear.js";

/** What to time for one problem. To use a configuration, plan with `tuning: { byShape: { [key]: config } }`. */
export interface Candidates {
  readonly key: string;
  /** Those that the device and the precision allow. The first is the one that the profile selects now. */
  readonly configs: readonly KernelConfig[];
}

const streamed = createStreamedConfig;
const register = createRegisterConfig;
const matrix = createMatrixConfig;

/** For rows that do not fill a matrix. */
const THIN_MATRICES = [
  matrix([16, 16, 256], [1, 1, 4], 1),
  matrix([16, 32, 256], [1, 2, 4], 1),
  matrix([16, 32, 128], [1, 2, 2], 1),
  matrix([16, 64, 128], [1, 4, 2], 1),
  matrix([16, 64, 128], [1, 4, 1], 256),
];

export const LINEAR_CANDIDATES: readonly RowClass<LinearConfig>[] = [
  {
    maxRows: 1,
    configs: [
      streamed([1, 4], [4, 32]),
      streamed([1, 4], [4, 8]),
      streamed([1, 4], [8, 16]),
      streamed([1, 4], [8, 32]),
      streamed([1, 4], [4, 64]),
      streamed([1, 4], [2, 32]),
      streamed([1, 4], [2, 128]),
      streamed([1, 8], [4, 32]),
      streamed([1, 8], [8, 8]),
    ],
  },
  {
    maxRows: 4,
    configs: [
      streamed([4, 4], [4, 32]),
      streamed([4, 4], [8, 16]),
      streamed([4, 4], [8, 32]),
      streamed([4, 8], [8, 8]),
      ...THIN_MATRICES,
    ],
  },
  {
    maxRows: 8,
    configs: [
      streamed([8, 4], [4, 16]),
      streamed([8, 4], [8, 16]),
      streamed([4, 4], [4, 32]),
      streamed([4, 4], [8, 32]),
      ...THIN_MATRICES,
    ],
  },
  {
    maxRows: 32,
    configs: [
      streamed([8, 4], [8, 16]),
      register([32, 64, 32], [4, 4], 128),
      register([32, 64, 32], [4, 4], 512),
      matrix([32, 64, 64], [1, 4, 1], 128),
      matrix([32, 64, 64], [1, 4, 1], 512),
      matrix([32, 32, 128], [1, 2, 4], 1),
      matrix([32, 64, 128], [1, 4, 2], 128),
    ],
  },
  {
    maxRows: 128,
    configs: [
      register([64, 64, 16], [8, 4], 128),
      register([64, 64, 32], [4, 4], 512),
      { ...register([64, 64, 32], [8, 4], 256), operandType: "f16" },
      matrix([32, 32, 128], [1, 2, 4], 1),
      matrix([64, 64, 32], [2, 2, 1], 128),
      matrix([64, 64, 64], [2, 2, 1], 256),
      matrix([128, 64, 64], [4, 2, 1], 128),
      matrix([128, 128, 32], [2, 4, 1], 128),
    ],
  },
  {
    configs: [
      register([64, 64, 16], [8, 4], 128),
      register([128, 64, 32], [8, 4], 128),
      register([128, 128, 16], [8, 8], 128),
      { ...register([128, 128, 16], [8, 8], 128), operandType: "f16" },
      matrix([64, 64, 32], [2, 2, 1], 128),
      matrix([64, 64, 64], [2, 2, 1], 128),
      matrix([128, 64, 64], [2, 2, 1], 128),
      matrix([128, 128, 32], [2, 2, 1], 128),
      matrix([128, 128, 32], [2, 4, 1], 128),
      matrix([256, 128, 32], [4, 2, 1], 128),
    ],
  },
];

export const ATTENTION_CANDIDATES: readonly RowClass<AttentionConfig>[] = [
  {
    maxRows: 1,
    configs: [
      DECODE_ATTENTION,
      { ...DECODE_ATTENTION, minWorkgroups: 128 },
      { ...DECODE_ATTENTION, minWorkgroups: 256 },
      { ...DECODE_ATTENTION, threadKeys: 2 },
      { ...DECODE_ATTENTION, channelThreads: 16 },
      { ...DECODE_ATTENTION, workgroupSize: 64, minWorkgroups: 1024 },
      { ...DECODE_ATTENTION, workgroupSize: 256, minWorkgroups: 128 },
      { ...DECODE_ATTENTION, workgroupSize: 256, channelThreads: 16, minWorkgroups: 256 },
    ],
  },
  { maxRows: 4, configs: [DECODE_ATTENTION, { ...MATRIX_ATTENTION, subgroupCount: 1, minWorkgroups: 1024 }] },
  {
    configs: [
      PREFILL_ATTENTION,
      { ...PREFILL_ATTENTION, threadKeys: 2, minWorkgroups: 512 },
      MATRIX_ATTENTION,
      { ...MATRIX_ATTENTION, minWorkgroups: 512 },
      { ...MATRIX_ATTENTION, tileKeys: 64, minWorkgroups: 256 },
      { ...MATRIX_ATTENTION, subgroupCount: 8, minWorkgroups: 256 },
      { ...MATRIX_ATTENTION, subgroupCount: 2, tileKeys: 16 },
    ],
  },
];

function isSameConfig(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

function listCandidates<Config extends KernelConfig>(
  key: string,
  selected: Config,
  others: readonly Config[],
): Candidates {
  return { key, configs: [selected, ...others.filter((config) => !isSameConfig(config, selected))] };
}

/** The configurations to time for `linear`. One timing serves every row count of the class that `options.rows` is in. */
export function getLinearCandidates(profile: DeviceProfile, options: LinearOptions): Candidates {
  const classRows = findRowClass(getTuning(profile).linear, options.rows).maxRows ?? Number.POSITIVE_INFINITY;
  const { configs } = findRowClass(LINEAR_CANDIDATES, classRows);
  const supported = configs.filter((config) => supportsLinear(profile, options, config));
  return listCandidates(getLinearKey(profile, options), selectLinearConfig(profile, options), supported);
}

/** The configurations to time for `groupQueryAttention`. One timing serves every length of the cache. */
export function getAttentionCandidates(
  profile: DeviceProfile,
  options: GroupQueryAttentionOptions,
): Candidates {
  const { type = "f32", cacheType = type } = options;
  const problem = { ...options, cacheType, valueHeadSize: options.headSize };
  const { configs } = findRowClass(ATTENTION_CANDIDATES, options.tokens);
  const supported = configs.filter((config) => supportsAttention(profile, problem, config));
  return listCandidates(
    getAttentionKey(profile, problem),
    selectAttentionConfig(profile, problem),
    supported,
  );
}

/** Whether a stored value is one of this version's candidates. */
export function isCandidate(value: unknown): value is KernelConfig {
  return [...LINEAR_CANDIDATES, ...ATTENTION_CANDIDATES].some(({ configs }) =>
    configs.some((config) => isSameConfig(config, value)),
  );
}
