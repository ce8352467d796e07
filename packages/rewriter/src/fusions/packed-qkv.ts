import type { Tensor, Value } from "@longspan/ir";
import { getPartitionSizes } from "../analysis/axis-slices.js";
import { type Decline, decline } from "../engine/decline.js";
import { anyInput, anything, maybe, type Pattern, type PatternOps } from "../engine/pattern.js";
import { type RewriteContext, rule } from "../engine/rule.js";
import { capture } from "../engine/variables.js";
import { stackColumns, stackRows } from "../weights/lazy.js";
import { type WeightView, weightView } from "../weights/view.js";
import { matchSplitOrSlices } from "./patterns.js";

/** The attributes that `rebuildGqa` carries over, and that no rule here depends on. */
export const PRESERVED_ATTRIBUTES = {
  num_heads: anything,
  kv_num_heads: anything,
  scale: anything,
  softcap: anything,
  local_window_size: anything,
  smooth_softmax: anything,
};

/** The matched GroupQueryAttention with some inputs and attributes changed, and all else as it was. */
export function rebuildGqa(
  { node, builder }: RewriteContext,
  inputs: Record<string, Value | undefined>,
  attributes: Record<string, number> = {},
): readonly Value[] {
  const operands = [...node.inputs];
  for (const [name, value] of Object.entries(inputs)) operands[node.getInputIndex(name)] = value;
  const rebuilt = builder.node(node.opType, [...operands], {
    domain: node.domain,
    name: node.name || undefined,
    outputs: node.outputs.length,
    attributes: { ...Object.fromEntries(node.attributes), ...attributes },
  });
  for (const [index, output] of rebuilt.outputs.entries()) output.shape = node.outputs[index].shape;
  return rebuilt.outputs;
}

function matchGqa(op: PatternOps, [query, key, value]: Pattern[]): Pattern[] {
  const attributes = { ...PRESERVED_ATTRIBUTES, do_rotary: anything, rotary_interleaved: anything };
  const [pastKey, pastValue, seqlens, total, cos, sin] = Array.from({ length: 6 }, anyInput);
  return op
    .GroupQueryAttention(query, key, value, pastKey, pastValue, seqlens, total, cos, sin, attributes)
    .slice(0, 3);
}

function checkWidths(widths: readonly number[], { node }: RewriteContext): Decline | undefined {
  const [query, key, value] = widths;
  const isCompatible = key === value && query * node.int("kv_num_heads") === key * node.int("num_heads");
  return isCompatible
    ? undefined
    : decline`widths of ${widths} do not give query, key and value one head size`;
}

/** Q, K and V sliced from one projection → that projection as the packed input. */
export const packSlicedQkv = rule("packed-qkv", {
  variables: { qkv: capture.value },
  match: (op, { qkv }) => matchGqa(op, matchSplitOrSlices(op, qkv, 3)),
  rewrite(_, { qkv }, context) {
    const widths = getPartitionSizes(["query", "key", "value"].map((name) => context.node.input(name)));
    if (!widths) return decline`query, key and value do not partition the last axis of ${qkv}, in that order`;
    return (
      checkWidths(widths, context) ?? rebuildGqa(context, { query: qkv, key: undefined, value: undefined })
    );
  },
});

const optionalValue = capture.optional(capture.value);

/** The stored tensors of unshared weights of this `rank`, if all have the same layout and none is cast. */
function getUniformWeightViews(
  values: readonly (Value | undefined)[],
  rank: number,
): WeightView[] | undefined {
  const views = values.flatMap((value) => (value?.useCount === 1 && weightView(value)) || []);
  const hasSameStorage = ({ shape, tensor, dtype, transposed }: WeightView): boolean =>
    shape.length === rank && tensor.dtype === dtype && transposed === views[0].transposed;
  return views.length === values.length && views.every(hasSameStorage) ? views : undefined;
}

/** Three projections of one input → one projection by the concatenated weights, which are computed lazily. */
export const packQkvWeights = rule("packed-qkv-weights", {
  variables: {
    x: capture.value,
    wq: capture.value,
    wk: capture.value,
    wv: capture.value,
    bq: optionalValue,
    bk: optionalValue,
    bv: optionalValue,
  },
  match(op, { x, wq, wk, wv, bq, bk, bv }) {
    const project = (weight: Pattern, bias: Pattern): Pattern =>
      maybe(op.MatMul(x, weight), (y) => op.Add(y, bias));
    return matchGqa(op, [project(wq, bq), project(wk, bk), project(wv, bv)]);
  },
  rewrite(op, { x, wq, wk, wv, bq, bk, bv }, context) {
    const weights = getUniformWeightViews([wq, wk, wv], 2);
    if (!weights)
      return decline`${wq}, ${wk} and ${wv} are not unshared matrices with the same storage layout`;
    const widths = weights.map(({ shape }) => shape[1]);
    const hasBias = bq ?? bk ?? bv;
    const biases = getUniformWeightViews([bq, bk, bv], 1);
    if (hasBias && !biases?.every(({ shape }, i) => shape[0] === widths[i])) {
      return decline`the projections do not each have a constant bias of the same width`;
    }
    const failure = checkWidths(widths, context);
    if (failure) return failure;
    const getTensors = (views: WeightView[]): Tensor[] => views.map(({ tensor }) => tensor);
    const { transposed } = weights[0];
    const stored = context.builder.initializer(
      `${wq.name}_qkv`,
      (transposed ? stackRows : stackColumns)(getTensors(weights)),
    );
    const projection = op.MatMul(x, transposed ? op.Transpose(stored, { perm: [1, 0] }) : stored);
    const qkv = biases ? op.Add(projection, stackRows(getTensors(biases))) : projection;
    return rebuildGqa(context, { query: qkv, key: undefined, value: undefined });
  },
});
