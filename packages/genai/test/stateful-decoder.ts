import { elementCount, GraphBuilder, hostTensor, type Model } from "@longspan/ir";
import { Random } from "@longspan/testing";

// A tiny decoder with a layer for each kind of state, as an ONNX graph with pasts and as a cache-free float64 pass.
// - full, sliding-window: x += attention(x · qkv) · out, with two query heads and two KV heads.
// - recurrent: u = x · in; x += tanh(SUM_SCALE · (u[0] + … + u[t])) + u[t − 2], by ordinary operators.

export type LayerKind = "full" | "sliding-window" | "recurrent";

export const VOCAB_SIZE = 40;
export const WINDOW = 5;
const [HIDDEN_SIZE, HEAD_COUNT, HEAD_SIZE, SUM_SCALE, DELAY] = [16, 2, 8, 0.25, 2];

function createMatrix(seed: number, rowCount: number, columnCount: number) {
  const shape = [rowCount, columnCount];
  const values = new Random(seed).floats(elementCount(shape), seed === 0 ? 1 : 1.5 / Math.sqrt(rowCount));
  return { shape, values };
}

const EMBEDDING = createMatrix(0, VOCAB_SIZE, HIDDEN_SIZE);
const HEAD = createMatrix(1, HIDDEN_SIZE, VOCAB_SIZE);
const LAYER_WEIGHTS = [0, 1, 2].map((layer) => ({
  qkv: createMatrix(10 + layer, HIDDEN_SIZE, 3 * HIDDEN_SIZE),
  square: createMatrix(20 + layer, HIDDEN_SIZE, HIDDEN_SIZE),
}));

export function buildStatefulDecoder(layers: readonly LayerKind[]): Model {
  const builder = new GraphBuilder();
  const { op } = builder;
  const constant = ({ shape, values }) => builder.constant(hostTensor("float32", shape, values));
  const ids = builder.input("input_ids", "int64", ["batch", "tokens"]);
  const mask = builder.input("attention_mask", "int64", ["batch", "total"]);
  const seqlens = op.Cast(op.Sub(op.ReduceSum(mask, [1], { keepdims: 0 }), 1), { to: "int32" });
  const total = op.Cast(op.Gather(op.Shape(mask), 1), { to: "int32" });
  const end = 2 ** 31 - 1;
  let x = op.Gather(constant(EMBEDDING), ids);
  for (const [layer, kind] of layers.entries()) {
    const { qkv, square } = LAYER_WEIGHTS[layer];
    const addPast = (name, ...shape) =>
      builder.input(`past.${layer}.${name}`, "float32", ["batch", ...shape]);
    const addPresent = (name, value) => builder.output(`present.${layer}.${name}`, value);
    if (kind === "recurrent") {
      const u = op.MatMul(x, constant(square));
      const sums = op.Add(op.Unsqueeze(addPast("sum", HIDDEN_SIZE), [1]), op.CumSum(u, 1));
      const inputs = op.Concat(addPast("delay", DELAY, HIDDEN_SIZE), u, { axis: 1 });
      addPresent("sum", op.Squeeze(op.Slice(sums, [-1], [end], [1]), [1]));
      addPresent("delay", op.Slice(inputs, [-DELAY], [end], [1]));
      x = op.Add(x, op.Add(op.Tanh(op.Mul(sums, SUM_SCALE)), op.Slice(inputs, [0], [-DELAY], [1])));
      continue;
    }
    const pasts = ["key", "value"].map((name) => addPast(name, HEAD_COUNT, "past", HEAD_SIZE));
    const [output, key, value] = op.GroupQueryAttention(
      ...[op.MatMul(x, constant(qkv)), undefined, undefined, ...pasts, seqlens, total],
      { num_heads: HEAD_COUNT, kv_num_heads: HEAD_COUNT, local_window_size: kind === "full" ? -1 : WINDOW },
    );
    addPresent("key", key);
    addPresent("value", value);
    x = op.Add(x, op.MatMul(output, constant(square)));
  }
  builder.output("logits", op.MatMul(x, constant(HEAD)), "float32", ["batch", "tokens", VOCAB_SIZE]);
  return builder.model();
}

function multiply(vector: number[], { shape: [, columnCount], values }): number[] {
  return Array.from({ length: columnCount }, (_, column) =>
    vector.reduce((sum, value, row) => sum + value * values[row * columnCount + column], 0),
  );
}

function add(a: number[], b: number[]): number[] {
  return a.map((value, index) => value + b[index]);
}

/** `rows` hold the queries, keys and values of the visible positions. The last is the query's. */
function attend(rows: number[][]): number[] {
  return Array.from({ length: HEAD_COUNT }, (_, head) => {
    const getHead = (row, section) => row.slice(section * HIDDEN_SIZE + head * HEAD_SIZE).slice(0, HEAD_SIZE);
    const query = getHead(rows.at(-1), 0);
    const logits = rows.map((row) => getHead(row, 1).reduce((sum, key, i) => sum + key * query[i], 0));
    const weights = logits.map((logit) => Math.exp(logit / Math.sqrt(HEAD_SIZE)));
    const weightSum = weights.reduce((a, b) => a + b);
    return rows.map((row, i) => getHead(row, 2).map((value) => (value * weights[i]) / weightSum)).reduce(add);
  }).flat();
}

/** The logits that follow `ids`. */
export function computeLogits(layers: readonly LayerKind[], ids: readonly number[]): number[] {
  let hidden = ids.map((id) => [...EMBEDDING.values.subarray(id * HIDDEN_SIZE, (id + 1) * HIDDEN_SIZE)]);
  for (const [layer, kind] of layers.entries()) {
    const { qkv, square } = LAYER_WEIGHTS[layer];
    const rows = hidden.map((x) => multiply(x, kind === "recurrent" ? square : qkv));
    let sums = new Array(HIDDEN_SIZE).fill(0);
    hidden = hidden.map((x, position) => {
      if (kind !== "recurrent") {
        const start = kind === "full" ? 0 : Math.max(position + 1 - WINDOW, 0);
        return add(x, multiply(attend(rows.slice(start, position + 1)), square));
      }
      sums = add(sums, rows[position]);
      return x.map((value, i) => value + Math.tanh(SUM_SCALE * sums[i]) + (rows[position - DELAY]?.[i] ?? 0));
    });
  }
  return multiply(hidden.at(-1), HEAD);
}
