// Small graphs in the exporters' style, with an option for each near miss.

import { GraphBuilder, hostTensor, type Model } from "@longspan/ir";
import { Random } from "@longspan/testing";

export const FLOAT32_LOWEST = -3.4028234663852886e38;
export const END = 2 ** 31 - 1;

/** `build` returns the outputs. `weight` makes a random initializer. */
export function buildModel(build, opset = 20): Model {
  const g = new GraphBuilder();
  const random = new Random(7);
  const weight = (shape, dtype = "float32") =>
    g.constant(hostTensor(dtype, shape, random.floats(shape.reduce((a, b) => a * b, 1))));
  const outputs = [
    build(g.op, { g, weight, input: (name, shape, dtype = "float32") => g.input(name, dtype, shape) }),
  ].flat();
  for (const [index, value] of outputs.entries()) g.output(`out${index}`, value);
  return g.model({ opsets: { "": opset, "com.microsoft": 1 } });
}

export function buildSize(op, value, axis) {
  return Object.assign(op.Gather(op.Shape(value), axis, { axis: 0 }), { dtype: "int64" });
}

export function buildRange(op, g, start, end) {
  return op.Range(start ?? g.constant(0), end, g.constant(1));
}

/** cos and sin of [B, 1, S, width]. */
export function buildCosSin(
  op,
  g,
  positions,
  width,
  { duplicateAngles = (x) => op.Concat(x, x, { axis: -1 }), sinFactor = 1.25 } = {},
) {
  const frequencies = Array.from({ length: width / 2 }, (_, i) => 0.9 * 0.6 ** i);
  const angles = duplicateAngles(
    op.Mul(op.Cast(op.Unsqueeze(positions, [1, 3]), { to: "float32" }), g.constant(frequencies)),
  );
  return { cos: op.Mul(op.Cos(angles), 1.25), sin: op.Mul(op.Sin(angles), sinFactor) };
}

export function buildRotation(op, x, { cos, sin }, { splitIndex, axis = 3 }) {
  const [front, back] = [op.Slice(x, [0], [splitIndex], [axis]), op.Slice(x, [splitIndex], [END], [axis])];
  return op.Add(op.Mul(x, cos), op.Mul(op.Concat(op.Neg(back), front, { axis }), sin));
}

export const buildCausalMask = (op, { q, k, padding }) => op.And(op.LessOrEqual(k, q), padding);

/**
 * One attention layer over inputs of [B, S, heads · headSize]. `visible` gets the query's and the key's position, and
 * the padding mask, all of rank 4; `bias` may change the additive mask made from it.
 */
export function createAttentionModel({
  heads = 4,
  kvHeads = 2,
  headSize = 16,
  visible = buildCausalMask,
  bias = (_op, mask, _terms) => mask,
  repeatAxis = 2,
  softmaxAxis = -1,
  scale = 0.3,
  rotary = undefined,
  project = undefined,
  extraOutputs = (_values) => [],
} = {}): Model {
  return buildModel((op, tools) => {
    const { g, input } = tools;
    const ids = input("input_ids", ["B", "S"], "int64");
    const paddingMask = input("attention_mask", ["B", "T"], "int64");
    const positions = rotary && input("position_ids", ["B", "S"], "int64");
    const pasts = ["past_key", "past_value"].map((name) => input(name, ["B", kvHeads, "P", headSize]));
    const widths = [heads, kvHeads, kvHeads].map((count) => count * headSize);
    const flat =
      project?.(op, tools, widths) ?? widths.map((width) => op.Gather(tools.weight([7, width]), ids));
    const [query, key, value] = flat.map((x, i) => {
      const split = op.Transpose(op.Reshape(x, [0, 0, -1, headSize]), { perm: [0, 2, 1, 3] });
      return rotary && i < 2 ? rotary(op, g, split, positions, i) : split;
    });

    const past = buildSize(op, pasts[0], 2);
    const total = op.Add(past, buildSize(op, ids, 1));
    const terms = {
      q: op.Unsqueeze(buildRange(op, g, past, total), [0, 1, 3]),
      k: op.Unsqueeze(buildRange(op, g, undefined, total), [0, 1, 2]),
      padding: op.Cast(op.Unsqueeze(paddingMask, [1, 2]), { to: "bool" }),
      int: (number) => g.constant(number),
      paddingMask,
      past,
      g,
    };
    const mask = bias(op, op.Where(visible(op, terms), 0, g.constant(FLOAT32_LOWEST, "float32")), terms);

    const presents = [key, value].map((x, i) => op.Concat(pasts[i], x, { axis: 2 }));
    const [keys, values] = presents.map((x) => {
      if (heads === kvHeads) return x;
      const expanded = op.Expand(
        op.Unsqueeze(x, [repeatAxis]),
        [1, 1, 1, 1, 1].with(repeatAxis, heads / kvHeads),
      );
      return op.Reshape(expanded, [0, heads, -1, headSize]);
    });
    const scores = op.Mul(op.MatMul(query, op.Transpose(keys, { perm: [0, 1, 3, 2] })), scale);
    const weights = op.Softmax(op.Add(scores, mask), { axis: softmaxAxis });
    const output = op.Reshape(op.Transpose(op.MatMul(weights, values), { perm: [0, 2, 1, 3] }), [0, 0, -1]);
    return [output, ...presents, ...extraOutputs({ op, weights, positions, flat })];
  });
}
