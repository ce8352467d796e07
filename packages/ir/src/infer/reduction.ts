/* Operators that sum over axes: reductions, matmuls and norms. */

import type { Node } from "../graph/node.js";
import type { Shape } from "../graph/value.js";
import type { OpName } from "../schema/op-table.js";
import { broadcastShapes, normalizeAxis } from "../shape/layout.js";
import { dataTypeFromCode } from "../tensor/data-type.js";
import { createUnknownDims, InferenceContext, type InferenceRule, type Inputs } from "./context.js";

/** The axes that a Reduce operator reduces, ascending. None means that it returns its input. */
export function reduceAxes(node: Node, inputs: Inputs): number[] {
  const context = new InferenceContext(node, inputs);
  return context.requireKnown(
    readAxes(context, context.requireKnown(context.shape(0), "The rank")),
    "The axes",
  );
}

function readAxes(context: InferenceContext, shape: Shape): number[] | undefined {
  const requestedAxes = context.readInputOrAttribute("axes");
  if (requestedAxes === null) return undefined;
  if (requestedAxes?.length) return context.normalizeAxes(requestedAxes, shape.length).sort((a, b) => a - b);
  return context.readFlag("noop_with_empty_axes") ? [] : [...shape.keys()];
}

function inferReducedShape(
  context: InferenceContext,
  shape: Shape,
  axes: readonly number[] | undefined,
): Shape | undefined {
  if (!context.readFlag("keepdims", 1)) return axes && shape.filter((_, axis) => !axes.includes(axis));
  return axes ? shape.map((dim, axis) => (axes.includes(axis) ? 1 : dim)) : createUnknownDims(shape.length);
}

const inferReduce: InferenceRule = (context) => {
  const shape = context.shape(0);
  return [
    { dtype: context.dtype(0), shape: shape && inferReducedShape(context, shape, readAxes(context, shape)) },
  ];
};

const inferSoftmax: InferenceRule = (context) => {
  const shape = context.shape(0);
  if (shape) context.readAxis(shape.length, -1);
  return [{ dtype: context.requireFloatType(), shape }];
};

/** Y, then `statisticCount` tensors with the normalized axes kept as 1. */
function createNormalizationRule(statisticCount: number, dtypeInputIndex: number): InferenceRule {
  return (context) => {
    context.readNonNegative("epsilon", 1e-5);
    context.requireFloatType([0]);
    context.requireFloatType([1, 2]);
    const shape = context.shape(0);
    const axis = shape ? context.readAxis(shape.length, -1) : 0;
    context.requireBroadcast(1, shape);
    context.requireBroadcast(2, shape);
    const statistic = {
      dtype: dataTypeFromCode(context.node.int("stash_type", 1)),
      shape: shape?.map((dim, index) => (index < axis ? dim : 1)),
    };
    return [{ dtype: context.dtype(dtypeInputIndex), shape }, ...new Array(statisticCount).fill(statistic)];
  };
}

const inferSkipNormalization: InferenceRule = (context) => {
  context.readNonNegative("epsilon", 1e-12);
  context.requireOneOfShapes(0, createUnknownDims(3), createUnknownDims(2));
  const shape = context.shape(0);
  if (shape) context.requireOneOfShapes(1, shape, shape.slice(-2), [1, ...shape.slice(-2)]);
  for (const index of [2, 3, 4]) context.requireShape(index, [shape?.at(-1) ?? null]);
  const sum = { dtype: context.requireFloatType(), shape };
  const statistic = { dtype: "float32" as const, shape: shape?.with(-1, 1) };
  return [sum, statistic, statistic, sum];
};

export const REDUCTION_RULES = {
  ReduceMax: inferReduce,
  ReduceMean: inferReduce,
  ReduceMin: inferReduce,
  ReduceProd: inferReduce,
  ReduceSum: inferReduce,
  LogSoftmax: inferSoftmax,
  Softmax: inferSoftmax,
  LayerNormalization: createNormalizationRule(2, 0),
  RMSNormalization: createNormalizationRule(0, 1),
  SimplifiedLayerNormalization: createNormalizationRule(1, 1),
  SkipLayerNormalization: inferSkipNormalization,
  SkipSimplifiedLayerNormalization: inferSkipNormalization,
  ArgMax(context) {
    const shape = context.shape(0);
    return [
      {
        dtype: "int64",
        shape: shape && inferReducedShape(context, shape, [context.readAxis(shape.length, 0)]),
      },
    ];
  },
  CumSum(context) {
    context.requireType(1, "int64", "int32");
    context.readFlag("exclusive");
    context.readFlag("reverse");
    const [shape, axis] = [context.shape(0), context.readScalar(1)];
    if (shape && typeof axis === "number") normalizeAxis(axis, shape.length, context.node);
    return [context.getType(0)];
  },
  Gemm(context) {
    const inputShape = context.requireMinRank(0, 1) ?? createUnknownDims(2);
    const a = context.readFlag("transA")
      ? [...inputShape.slice(0, -2), ...inputShape.slice(-2).reverse()]
      : inputShape;
    const depth = a[a.length - 1];
    const columnCount = context.readFlag("transB")
      ? context.requireShape(1, [null, depth])[0]
      : context.requireShape(1, [depth, null])[1];
    const shape = context.shape(0) && a.with(-1, columnCount);
    context.requireBroadcast(2, shape);
    return [{ dtype: context.requireSameType(), shape }];
  },
  MatMul(context) {
    const [dtype, a, b] = [
      context.requireSameType(),
      context.requireMinRank(0, 1),
      context.requireMinRank(1, 1),
    ];
    if (!a || !b) return [{ dtype }];
    context.requireShape(1, createUnknownDims(b.length).with(Math.max(b.length - 2, 0), a[a.length - 1]));
    const batch = broadcastShapes([a.slice(0, -2), b.slice(0, -2)], context.node);
    return [{ dtype, shape: [...batch, ...a.slice(-2, -1), ...(b.length > 1 ? b.slice(-1) : [])] }];
  },
} satisfies Partial<Record<OpName, InferenceRule>>;
