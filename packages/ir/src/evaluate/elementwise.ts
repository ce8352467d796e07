import { ModelError } from "../errors.js";
import type { OpName } from "../schema/op-table.js";
import { isInteger } from "../tensor/data-type.js";
import { type HostTensor, toNumbers } from "../tensor/host-tensor.js";
import {
  add,
  computeExactly,
  computeInFloat64,
  type Evaluation,
  type Evaluator,
  maximum,
  minimum,
  multiply,
} from "./evaluator.js";
import { computeBroadcastOffsets } from "./offsets.js";

function createUnaryEvaluator(apply: (x: number) => number, run = computeInFloat64): Evaluator {
  return ({ inputs, output }) =>
    run(output, [inputs[0]], (result, x) => {
      for (let i = 0; i < result.length; i++) result[i] = apply(x[i]);
    });
}

/** Folds any number of inputs from the left. */
function createBinaryEvaluator(
  apply: (a: number, b: number) => number,
  run = computeExactly,
): (evaluation: Evaluation) => HostTensor {
  return ({ inputs, output }) =>
    inputs.reduce((left, right) => {
      const [leftOffsets, rightOffsets] = [left, right].map(({ shape }) =>
        computeBroadcastOffsets(shape, output.shape),
      );
      return run(output, [left, right], (result, a, b) => {
        for (let i = 0; i < result.length; i++) result[i] = apply(a[leftOffsets[i]], b[rightOffsets[i]]);
      });
    });
}

function createDivisionEvaluator(apply: (a: number, b: number) => number): Evaluator {
  return (evaluation) => {
    const { node, inputs, output } = evaluation;
    if (isInteger(output.dtype) && toNumbers(inputs[1]).includes(0)) {
      throw new ModelError("invalid-input", { node, problem: "An integer is divided by zero." });
    }
    return createBinaryEvaluator(apply)(evaluation);
  };
}

/** The remainder with the divisor's sign. */
function floorMod(a: number, b: number): number {
  const remainder = a % b;
  return remainder && remainder < 0 !== b < 0 ? remainder + b : remainder;
}

/** erf(x) = 2/√π · exp(−x²) · Σ 2ⁿ x²ⁿ⁺¹ / (2n + 1)!!, whose terms all have one sign. */
function erf(x: number): number {
  if (!(Math.abs(x) < 6)) return Math.sign(x);
  let total = x;
  for (let n = 1, term = x; Math.abs(term) > 1e-17 * Math.abs(total); n++) {
    term *= (2 * x * x) / (2 * n + 1);
    total += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * total;
}

const exactGelu = createUnaryEvaluator((x) => 0.5 * x * (1 + erf(x / Math.SQRT2)));
const tanhGelu = createUnaryEvaluator(
  (x) => 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3))),
);
const convert = createUnaryEvaluator((x) => x, computeExactly);
const cast: Evaluator = (evaluation) =>
  evaluation.inputs[0].dtype === evaluation.output.dtype ? evaluation.inputs[0] : convert(evaluation);

export const ELEMENTWISE_EVALUATORS = {
  Abs: createUnaryEvaluator((x) => (x < 0 || Object.is(x, -0) ? -x : x), computeExactly),
  Neg: createUnaryEvaluator((x) => -x, computeExactly),
  Relu: createUnaryEvaluator((x) => maximum(x, 0), computeExactly),
  Ceil: createUnaryEvaluator(Math.ceil),
  Cos: createUnaryEvaluator(Math.cos),
  Erf: createUnaryEvaluator(erf),
  Exp: createUnaryEvaluator(Math.exp),
  Floor: createUnaryEvaluator(Math.floor),
  IsNaN: createUnaryEvaluator((x) => Number(Number.isNaN(x))),
  Log: createUnaryEvaluator(Math.log),
  Not: createUnaryEvaluator((x) => Number(!x)),
  Reciprocal: createUnaryEvaluator((x) => 1 / x),
  Sigmoid: createUnaryEvaluator((x) => 1 / (1 + Math.exp(-x))),
  Sin: createUnaryEvaluator(Math.sin),
  Sqrt: createUnaryEvaluator(Math.sqrt),
  Tanh: createUnaryEvaluator(Math.tanh),
  Gelu: (evaluation) =>
    (evaluation.node.string("approximate", "none") === "tanh" ? tanhGelu : exactGelu)(evaluation),
  Cast: cast,
  CastLike: cast,

  Add: createBinaryEvaluator(add),
  Sum: createBinaryEvaluator(add),
  Sub: createBinaryEvaluator((a, b) => a - b),
  Mul: createBinaryEvaluator(multiply),
  Max: createBinaryEvaluator(maximum),
  Min: createBinaryEvaluator(minimum),
  Pow: createBinaryEvaluator((a, b) => (a === 1 ? 1 : a ** b), computeInFloat64),
  Div: createDivisionEvaluator((a, b) => a / b),
  Mod: (evaluation) =>
    createDivisionEvaluator(evaluation.node.int("fmod", 0) ? (a, b) => a % b : floorMod)(evaluation),
  Equal: createBinaryEvaluator((a, b) => Number(a === b)),
  Greater: createBinaryEvaluator((a, b) => Number(a > b)),
  GreaterOrEqual: createBinaryEvaluator((a, b) => Number(a >= b)),
  Less: createBinaryEvaluator((a, b) => Number(a < b)),
  LessOrEqual: createBinaryEvaluator((a, b) => Number(a <= b)),
  And: createBinaryEvaluator((a, b) => a && b),
  Or: createBinaryEvaluator((a, b) => a || b),
  Xor: createBinaryEvaluator((a, b) => Number(!a !== !b)),

  Clip(evaluation) {
    const [x, min, max] = evaluation.inputs;
    const applyBound = (
      value: HostTensor,
      limit: HostTensor | undefined,
      select: typeof maximum,
    ): HostTensor =>
      limit
        ? createBinaryEvaluator(select)({ ...evaluation, inputs: [value, { ...limit, shape: [] }] })
        : value;
    return applyBound(applyBound(x, min, maximum), max, minimum);
  },
  Range: ({ inputs, output }) =>
    computeExactly(output, inputs, (result, start, _limit, delta) => {
      const round = output.dtype === "float32" ? Math.fround : (value: number) => value;
      for (let i = 0, value = start[0]; i < result.length; i++, value = round(value + delta[0]))
        result[i] = value;
    }),
} satisfies Partial<Record<OpName, Evaluator>>;
