import {
  type DataType,
  type GraphBuilder,
  hostTensor,
  type Tensor,
  type Value,
  viewAsBytes,
} from "@longspan/ir";
import { RewriteError } from "../errors.js";
import { createLazyRowTensor } from "../weights/rows.js";

/** cos[p, i] = attentionFactor · cos(p · frequencies[i]), and likewise sin. There are R/2 frequencies. */
export interface RotaryFrequencies {
  readonly frequencies: Float32Array;
  readonly attentionFactor: number;
}

/** All that a model's cos and sin tables depend on. */
export interface RotarySettings extends RotaryFrequencies {
  /** The rows of the tables. */
  readonly maxPositions: number;
  /** LongRoPE: the frequencies for every position of a sequence that is longer than `threshold`. */
  readonly long?: RotaryFrequencies & { readonly threshold: number };
}

export interface CosSin<T> {
  cos: T;
  sin: T;
}

/** Tables of [rowCount, R/2], computed when read. Angles are rounded to float32, as they are in transformers. */
export function rotaryTables(rotary: RotaryFrequencies, rowCount: number, dtype: DataType): CosSin<Tensor> {
  const { frequencies } = rotary;
  const attentionFactor = Math.fround(rotary.attentionFactor);
  const width = frequencies.length;
  const createTable = (trigFunction: (angle: number) => number): Tensor =>
    createLazyRowTensor(dtype, [rowCount, width], width, async (firstRow, count) => {
      const values = new Float32Array(count * width);
      for (let row = 0; row < count; row++) {
        for (let i = 0; i < width; i++) {
          values[row * width + i] =
            attentionFactor * Math.fround(trigFunction(Math.fround((firstRow + row) * frequencies[i])));
        }
      }
      return viewAsBytes(hostTensor(dtype, [count, width], values).data);
    });
  return { cos: createTable(Math.cos), sin: createTable(Math.sin) };
}

export interface RotaryCacheOptions {
  dtype: DataType;
  /** The total sequence length, an int64 scalar. Only LongRoPE needs it. */
  totalLength?: Value;
  /** Distinguishes the tables of a model that has several. @default "" */
  suffix?: string;
}

/**
 * Adds GroupQueryAttention's `cos_cache` and `sin_cache` to a graph: two initializers or, for LongRoPE, an `If` on
 * `totalLength > threshold` between long and short tables, as onnxruntime-genai's builder writes it.
 */
export function buildRotaryCaches(
  builder: GraphBuilder,
  settings: RotarySettings,
  { dtype, totalLength, suffix = "" }: RotaryCacheOptions,
): CosSin<Value> {
  const { long, maxPositions } = settings;
  const names = [`cos_cache${suffix}`, `sin_cache${suffix}`];
  if (!long) {
    const { cos, sin } = rotaryTables(settings, maxPositions, dtype);
    return { cos: builder.initializer(names[0], cos), sin: builder.initializer(names[1], sin) };
  }
  if (!totalLength) {
    throw new RewriteError("invalid-option", { problem: "totalLength is required for LongRoPE tables." });
  }
  const buildBranch = (name: string, rotary: RotaryFrequencies, rowCount: number): GraphBuilder["graph"] =>
    builder.subgraph(name, ({ op }) => {
      const { cos, sin } = rotaryTables(rotary, rowCount, dtype);
      return [cos, sin].map((value) => Object.assign(op.Constant({ value }), { dtype, shape: value.shape }));
    });
  const threshold = builder.constant(long.threshold, "int64");
  const [cos, sin] = builder.op.If(builder.op.Greater(totalLength, threshold), {
    then_branch: buildBranch("long_rotary", long, maxPositions),
    else_branch: buildBranch("short_rotary", settings, long.threshold),
    outputs: names,
  });
  for (const table of [cos, sin]) {
    table.dtype = dtype;
    table.shape = [null, settings.frequencies.length];
  }
  return { cos, sin };
}
