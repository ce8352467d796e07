import type { Shape } from "../graph/value.js";
import type { OpName } from "../schema/op-table.js";
import { broadcastShapes } from "../shape/layout.js";
import { type DataType, dataTypeFromCode } from "../tensor/data-type.js";
import type { InferenceContext, InferenceRule } from "./context.js";

function broadcastInputs(context: InferenceContext): Shape | undefined {
  const shapes = context.inputs.map((input) => input?.shape);
  return shapes.every((shape) => shape !== undefined) ? broadcastShapes(shapes, context.node) : undefined;
}

function requireNumericType(context: InferenceContext): DataType | undefined {
  const dtype = context.requireSameType();
  if (dtype === "bool" || dtype === "string")
    context.fail("invalid-type", `A numeric input is required, but the type is ${dtype}.`);
  return dtype;
}

const inferArithmetic: InferenceRule = (context) => [
  { dtype: requireNumericType(context), shape: broadcastInputs(context) },
];
const inferFloatUnary: InferenceRule = (context) => [
  { dtype: context.requireFloatType(), shape: context.shape(0) },
];

function createPredicateRule(checkTypes: (context: InferenceContext) => unknown): InferenceRule {
  return (context) => {
    checkTypes(context);
    return [{ dtype: "bool", shape: broadcastInputs(context) }];
  };
}

const inferComparison = createPredicateRule(requireNumericType);
const inferLogical = createPredicateRule((context) => {
  for (const index of context.inputs.keys()) context.requireType(index, "bool");
});

const inferBiasedActivation: InferenceRule = (context) => {
  context.requireShape(1, [context.shape(0)?.at(-1) ?? null]);
  return inferFloatUnary(context);
};

export const ELEMENTWISE_RULES = {
  Abs: inferArithmetic,
  Add: inferArithmetic,
  Div: inferArithmetic,
  Max: inferArithmetic,
  Min: inferArithmetic,
  Mul: inferArithmetic,
  Neg: inferArithmetic,
  Relu: inferArithmetic,
  Sub: inferArithmetic,
  Sum: inferArithmetic,
  Ceil: inferFloatUnary,
  Cos: inferFloatUnary,
  Erf: inferFloatUnary,
  Exp: inferFloatUnary,
  Floor: inferFloatUnary,
  Log: inferFloatUnary,
  MsGelu: inferFloatUnary,
  QuickGelu: inferFloatUnary,
  Reciprocal: inferFloatUnary,
  Sigmoid: inferFloatUnary,
  Sin: inferFloatUnary,
  Sqrt: inferFloatUnary,
  Tanh: inferFloatUnary,
  Greater: inferComparison,
  GreaterOrEqual: inferComparison,
  Less: inferComparison,
  LessOrEqual: inferComparison,
  And: inferLogical,
  Not: inferLogical,
  Or: inferLogical,
  Xor: inferLogical,
  BiasGelu: inferBiasedActivation,
  FastGelu: inferBiasedActivation,
  Equal: createPredicateRule((context) => context.requireSameType()),
  IsNaN: createPredicateRule((context) => context.requireFloatType()),
  Identity: (context) => [context.getType(0)],
  Pow: (context) => [{ dtype: context.dtype(0), shape: broadcastInputs(context) }],
  CastLike: (context) => [{ dtype: context.dtype(1), shape: context.shape(0) }],
  Cast(context) {
    const code = context.node.int("to");
    const dtype =
      dataTypeFromCode(code) ?? context.fail("invalid-attribute", `to (${code}) is not an element type.`);
    return [{ dtype, shape: context.shape(0) }];
  },
  Clip(context) {
    context.readScalar(1);
    context.readScalar(2);
    return [{ dtype: requireNumericType(context), shape: context.shape(0) }];
  },
  Gelu(context) {
    context.readChoice("approximate", ["none", "tanh"]);
    return inferFloatUnary(context);
  },
  Mod(context) {
    context.readFlag("fmod");
    return inferArithmetic(context);
  },
  Where(context) {
    context.requireType(0, "bool");
    return [{ dtype: context.requireSameType([1, 2]), shape: broadcastInputs(context) }];
  },
} satisfies Partial<Record<OpName, InferenceRule>>;
