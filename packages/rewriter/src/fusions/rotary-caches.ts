// Converts the analyzed cos and sin operands of RoPE to the half-width tables of the fused operators.

import { addDims, type DataType, type Dim, type GraphBuilder, type Value } from "@longspan/ir";
import {
  analyzeRotaryOperand,
  isSamePositions,
  type Positions,
  type RotaryOperand,
  type RotaryTerm,
} from "../analysis/rotary-operand.js";
import { Decline, decline } from "../engine/decline.js";
import type { RewriteContext } from "../engine/rule.js";
import { RewriteError } from "../errors.js";
import { MAX_POSITIONS } from "../rotary/config.js";
import {
  buildRotaryCaches,
  type CosSin,
  type RotaryFrequencies,
  type RotarySettings,
} from "../rotary/tables.js";
import { buildDim } from "./lengths.js";

export interface RotaryOptions {
  /** The rows of tables that are computed from frequencies. */
  maxPositions: number;
  /** The settings in the model's config, if it specifies LongRoPE. */
  longRope?: RotarySettings;
}

export interface RotaryInputs extends CosSin<Value> {
  /** int64 [B, S], or [1] for the first of consecutive positions. */
  positionIds: Value;
}

/** Where the two channels of pair i find their cos: at i and i + R/2, at 2i and 2i + 1, or both at i. */
export type Pairing = "halves" | "interleaved" | "shared";

/** A float16 export rounds its frequencies. */
const FREQUENCY_TOLERANCE = 2e-3;

function isSameTerm(a: RotaryTerm, b: RotaryTerm): boolean {
  const isSameColumn = a.table?.tensor === b.table?.tensor && a.table?.column === b.table?.column;
  return (
    isSameColumn &&
    a.trigFunction === b.trigFunction &&
    a.frequency === b.frequency &&
    a.attentionFactor === b.attentionFactor
  );
}

/** One term for each pair, if both channels of every pair have the same. */
function getTermsPerPair(
  channels: readonly RotaryTerm[],
  pairing: Pairing,
): readonly RotaryTerm[] | undefined {
  if (pairing === "shared") return channels;
  const half = channels.length / 2;
  const [firsts, seconds] =
    pairing === "halves"
      ? [channels.slice(0, half), channels.slice(half)]
      : [0, 1].map((parity) => channels.filter((_, i) => i % 2 === parity));
  return firsts.every((term, i) => isSameTerm(term, seconds[i])) ? firsts : undefined;
}

/** The frequencies, if `cos` and `sin` have the same angles and one attention factor. */
function extractFrequencies(
  cos: readonly RotaryTerm[] | undefined,
  sin: readonly RotaryTerm[] | undefined,
): RotaryFrequencies | undefined {
  if (!cos || !sin) return undefined;
  const { attentionFactor } = cos[0];
  const isPaired = cos.every(
    (term, i) =>
      term.trigFunction === "Cos" &&
      term.attentionFactor === attentionFactor &&
      isSameTerm({ ...term, trigFunction: "Sin" }, sin[i]),
  );
  return isPaired
    ? { attentionFactor, frequencies: Float32Array.from(cos, (term) => term.frequency) }
    : undefined;
}

/** A constant table whose columns are exactly the given terms. */
function findExactTable(terms: readonly RotaryTerm[] | undefined, dtype: DataType): Value["tensor"] {
  const tensor = terms?.[0].table?.tensor;
  const hasAllColumns = terms?.every(
    ({ table, attentionFactor }, i) =>
      table?.tensor === tensor && table?.column === i && attentionFactor === 1,
  );
  const isCompatible = hasAllColumns && tensor?.dtype === dtype && tensor.shape.at(-1) === terms?.length;
  return isCompatible ? tensor.reshape(tensor.shape.slice(-2)) : undefined;
}

function isClose(actual: RotaryFrequencies, expected: RotaryFrequencies | undefined): boolean {
  const isNear = (frequency: number, i: number): boolean =>
    Math.abs(frequency - actual.frequencies[i]) <= FREQUENCY_TOLERANCE * frequency + 2 ** -24;
  return expected?.frequencies.length === actual.frequencies.length && expected.frequencies.every(isNear);
}

/** A traced graph has either the short or the long factors; the config supplies both. */
function mergeWithConfig(graphSettings: RotarySettings, { longRope }: RotaryOptions): RotarySettings {
  if (!longRope) return graphSettings;
  if (isClose(graphSettings, longRope) || isClose(graphSettings, longRope.long)) return longRope;
  throw new RewriteError("config-mismatch", {
    problem: "The graph's rotary frequencies follow neither the config's short_factor nor its long_factor.",
    hint: "Pass the config.json that the model was exported with.",
  });
}

function extractSettings(
  cos: RotaryOperand,
  sin: RotaryOperand,
  pairing: Pairing,
  options: RotaryOptions,
): RotarySettings | undefined {
  const extractPaired = (
    a: Pick<RotaryOperand, "channels">,
    b: Pick<RotaryOperand, "channels">,
  ): RotaryFrequencies | undefined =>
    extractFrequencies(getTermsPerPair(a.channels, pairing), getTermsPerPair(b.channels, pairing));
  const short = extractPaired(cos, sin);
  const long = cos.long && sin.long && extractPaired(cos.long, sin.long);
  if (!short || cos.long?.threshold !== sin.long?.threshold || (cos.long && !long)) return undefined;
  if (cos.long && !(cos.long.threshold >= 1 && cos.long.threshold <= MAX_POSITIONS)) return undefined;
  const graphSettings = {
    ...short,
    maxPositions: options.maxPositions,
    long: cos.long && long && { ...long, threshold: cos.long.threshold },
  };
  return mergeWithConfig(graphSettings, options);
}

/** 1 + the largest position, which is what LongRoPE's threshold is compared with. */
function buildLength(builder: GraphBuilder, { ids, offset }: Positions, tokenCount: Dim): Value | undefined {
  const { op } = builder;
  if (ids) return op.Add(op.ReduceMax(ids, { keepdims: 0 }), builder.constant(1, "int64"));
  return buildDim(builder, addDims(offset, tokenCount));
}

/** Builds the equivalent position ids and tables, once for each pair of cos and sin. */
export function createRotaryInputsBuilder(
  pairing: Pairing,
  options: RotaryOptions,
): (cos: Value, sin: Value, context: RewriteContext) => RotaryInputs | Decline {
  const buildInputs = (cos: Value, sin: Value, builder: GraphBuilder): RotaryInputs | Decline => {
    const [cosOperand, sinOperand] = [cos, sin].map((value) =>
      analyzeRotaryOperand(value, pairing === "shared" ? 3 : 4),
    );
    if (cosOperand instanceof Decline) return cosOperand;
    if (sinOperand instanceof Decline) return sinOperand;
    const { positions } = cosOperand;
    const dtype = cos.dtype ?? "float32";
    const settings = extractSettings(cosOperand, sinOperand, pairing, options);
    const [cosTable, sinTable] = [cosOperand, sinOperand].map(({ channels, long }) =>
      long ? undefined : findExactTable(getTermsPerPair(channels, pairing), dtype),
    );
    const hasTables = cosTable && sinTable && cosTable.shape[0] === sinTable.shape[0];
    if (!isSamePositions(positions, sinOperand.positions) || !(settings || hasTables)) {
      return decline`${cos} and ${sin} do not give both channels of each pair the cosine and sine of one angle`;
    }
    const offset = positions.ids ? undefined : buildDim(builder, positions.offset);
    const positionIds = positions.ids ?? (offset && builder.op.Unsqueeze(offset, [0]));
    if (!positionIds) return decline`the first position, ${positions.offset}, is not a size of the inputs`;
    if (settings) {
      const totalLength = settings.long && buildLength(builder, positions, cos.shape?.at(-2) ?? null);
      if (settings.long && !totalLength) return decline`the total length is not a size of the inputs`;
      return { ...buildRotaryCaches(builder, settings, { dtype, totalLength }), positionIds };
    }
    const [cosCache, sinCache] = [cosTable, sinTable].map((table, i) =>
      builder.initializer(`${["cos", "sin"][i]}_cache`, table as NonNullable<typeof table>),
    );
    return { cos: cosCache, sin: sinCache, positionIds };
  };
  /** Keyed by the cos, then by the sin. */
  const createFactory = (cos: Value) => (sin: Value, builder: GraphBuilder) => buildInputs(cos, sin, builder);
  return (cos, sin, { once }) => once(sin, once(cos, createFactory));
}
