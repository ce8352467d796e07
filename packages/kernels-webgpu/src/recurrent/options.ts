import { checkOptionNames, type Schema } from "../core/arguments.js";
import { COLUMN_RANGE, type ColumnRange } from "../core/columns.js";
import { KernelError, requireCounts } from "../core/error.js";
import { GATED_NORM, type GatedNorm } from "../norm/gated-rms-norm.js";

export interface LinearAttentionOptions {
  readonly batchSize: number;
  readonly tokenCount: number;
  /** A divisor or a multiple of `valueHeadCount`. The output has as many heads as the larger of the two. */
  readonly queryHeadCount: number;
  /** A divisor of `valueHeadCount`. Adjacent value heads share a key head. */
  readonly keyHeadCount: number;
  /** The heads of the state. */
  readonly valueHeadCount: number;
  /** Of the queries too. */
  readonly keyHeadSize: number;
  readonly valueHeadSize: number;
  /** Multiplies the output. @default keyHeadSize^−½ */
  readonly scale?: number;
  /** The operand `decay` has a logarithm g for each value head, or for each key channel of each. Omitted, g is 0. */
  readonly decay?: "head" | "channel";
  /** Selects the delta rule. The operand `beta` has a value for each value head, or one for all of them. */
  readonly beta?: "head" | "shared";
  /** `query` holds [query | key | value] for each token, and there are no operands `key` and `value`. */
  readonly packedQkv?: boolean;
  /** Divides each head of the query and the key by sqrt(Σx² + epsilon) first. */
  readonly l2Norm?: { readonly epsilon: number };
  /**
   * `decay` and `beta` hold the projections a and b: g = decayScale · softplus(a + dtBias), and β = sigmoid(b). The
   * operand `gateParameters` is [dtBias | decayScale], each [valueHeadCount]. It needs `decay: "head"`.
   */
  readonly activatesGates?: boolean;
  /** The inputs that are columns of a wider operand, such as the output of a stacked projection. */
  readonly columns?: { readonly decay?: ColumnRange; readonly beta?: ColumnRange };
  /** Applies `gatedRmsNorm` to each head of the output, with the operands `gamma` and `gate`. */
  readonly outputNorm?: GatedNorm;
}

export type LinearAttentionOperand =
  "query" | "key" | "value" | "decay" | "beta" | "gateParameters" | "gamma" | "gate" | "state" | "y";

const OPTIONS: Schema<LinearAttentionOptions> = {
  batchSize: true,
  tokenCount: true,
  queryHeadCount: true,
  keyHeadCount: true,
  valueHeadCount: true,
  keyHeadSize: true,
  valueHeadSize: true,
  scale: true,
  decay: { head: true, channel: true },
  beta: { head: true, shared: true },
  packedQkv: true,
  l2Norm: { epsilon: true },
  activatesGates: true,
  columns: { decay: COLUMN_RANGE, beta: COLUMN_RANGE },
  outputNorm: GATED_NORM,
};

export function checkLinearAttentionOptions(operator: string, options: LinearAttentionOptions): void {
  checkOptionNames(operator, options, OPTIONS);
  const { batchSize, tokenCount, queryHeadCount, keyHeadCount, valueHeadCount, keyHeadSize, valueHeadSize } =
    options;
  requireCounts(operator, { batchSize, tokenCount, keyHeadSize, valueHeadSize });
  requireCounts(operator, { queryHeadCount, keyHeadCount, valueHeadCount });
  const reject = (problem: string): never => {
    throw new KernelError("invalid-argument", `${operator}: ${problem}.`);
  };
  if (valueHeadCount % keyHeadCount !== 0)
    reject(`keyHeadCount (${keyHeadCount}) must divide valueHeadCount (${valueHeadCount})`);
  if (valueHeadCount % queryHeadCount !== 0 && queryHeadCount % valueHeadCount !== 0)
    reject(
      `queryHeadCount (${queryHeadCount}) must be a divisor or a multiple of valueHeadCount (${valueHeadCount})`,
    );
  if (options.activatesGates && options.decay !== "head")
    reject(`activatesGates needs decay "head", got ${options.decay}`);
}

export function countOutputHeads({ queryHeadCount, valueHeadCount }: LinearAttentionOptions): number {
  return Math.max(queryHeadCount, valueHeadCount);
}

/** The values for each token in the inputs that have one row per token. */
export function getInputWidths(
  options: LinearAttentionOptions,
): Record<"query" | "key" | "value" | "decay" | "beta", number> {
  const { queryHeadCount, keyHeadCount, valueHeadCount, keyHeadSize, valueHeadSize } = options;
  return {
    query: queryHeadCount * keyHeadSize,
    key: keyHeadCount * keyHeadSize,
    value: valueHeadCount * valueHeadSize,
    decay: valueHeadCount * (options.decay === "channel" ? keyHeadSize : 1),
    beta: options.beta === "shared" ? 1 : valueHeadCount,
  };
}
