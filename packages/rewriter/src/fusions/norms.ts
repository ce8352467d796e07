import { type DataType, isSameShape, type Value } from "@longspan/ir";
import { isLastAxis } from "../analysis/types.js";
import { type Decline, decline } from "../engine/decline.js";
import { absentOr, anyInput, anything, either } from "../engine/pattern.js";
import { type RewriteContext, rule } from "../engine/rule.js";
import { capture, getConstantVector } from "../engine/variables.js";
import { matchOptionalCast } from "./patterns.js";

/** The types that ONNX Runtime's fused operators take. */
export function checkFusedType({ dtype }: Value): Decline | undefined {
  const types: (DataType | undefined)[] = ["float32", "float16"];
  return types.includes(dtype) ? undefined : decline`the type is ${dtype}, not float32 or float16`;
}

function checkSpansLastAxis(scale: Value, x: Value): Decline | undefined {
  if (x.shape && isSameShape(scale.shape, x.shape.slice(-1))) return undefined;
  return decline`${scale} of shape ${scale.shape} does not span just the last axis of ${x}, of shape ${x.shape}`;
}

/** `x`, or the input of the Cast that produces it, whichever has `dtype`. */
function findValueOfType(x: Value, dtype: DataType | undefined): Value | undefined {
  const source = x.producer?.operator === "Cast" ? x.producer.input(0) : undefined;
  return [x, source].find((candidate) => candidate?.dtype === dtype);
}

/** x / sqrt(mean(x²) + epsilon) · scale → SimplifiedLayerNormalization. A float16 model casts to float32 and back. */
export const fuseRmsNorm = rule("rms-norm", {
  variables: { x: capture.value, scale: capture.value, epsilon: capture.scalar, mean: capture.value },
  match(op, { x, scale, epsilon, mean }) {
    const square = either(op.Pow(x, 2), op.Mul(x, x));
    const reduction = { axes: anything, keepdims: absentOr(1), noop_with_empty_axes: absentOr(0) };
    const variance = op.Add(mean.as(op.ReduceMean(square, anyInput(), reduction)), epsilon);
    const rms = op.Sqrt(variance);
    const inverse = either(op.Reciprocal(rms), op.Div(1, rms), op.Pow(variance, -0.5));
    return op.Mul(matchOptionalCast(op, either(op.Mul(x, inverse), op.Div(x, rms))), scale);
  },
  rewrite(op, { x, scale, epsilon, mean }) {
    const axesInput = mean.producer?.inputs[1];
    const axes = axesInput ? getConstantVector(axesInput) : mean.producer?.ints("axes", []);
    if (axes?.length !== 1 || !isLastAxis(axes[0], x))
      return decline`the mean is over axes ${axes}, not the last one`;
    const input = findValueOfType(x, scale.dtype);
    if (!input) return decline`${x} is ${x.dtype}, but ${scale} is ${scale.dtype}`;
    return (
      checkFusedType(input) ??
      checkSpansLastAxis(scale, x) ??
      op.SimplifiedLayerNormalization(input, scale, { axis: -1, epsilon, stash_type: 1 })
    );
  },
});

/** The standard RMSNormalization becomes ONNX Runtime's name for it, which has a skip form. */
export const renameRmsNorm = rule("standard-rms-norm", {
  variables: { x: capture.value, scale: capture.value, epsilon: capture.float(1e-5), axis: capture.int(-1) },
  match: (op, { x, scale, epsilon, axis }) =>
    op.RMSNormalization(x, scale, { epsilon, axis, stash_type: absentOr(1) }),
  rewrite(op, { x, scale, epsilon, axis }) {
    if (!isLastAxis(axis, x)) return decline`the norm starts at axis ${axis}, not at the last one`;
    if (scale.dtype !== x.dtype) return decline`${x} is ${x.dtype}, but ${scale} is ${scale.dtype}`;
    return (
      checkFusedType(x) ??
      checkSpansLastAxis(scale, x) ??
      op.SimplifiedLayerNormalization(x, scale, { axis: -1, epsilon, stash_type: 1 })
    );
  },
});

const skipVariables = {
  x: capture.value,
  skip: capture.value,
  gamma: capture.value,
  epsilon: capture.float(1e-5),
  axis: capture.int(-1),
};

function checkSkipNorm(x: Value, skip: Value, gamma: Value, axis: number): Decline | undefined {
  if (x.shape?.length !== 3 || !isSameShape(x.shape, skip.shape)) {
    return decline`the addends have shapes ${x.shape} and ${skip.shape}; both must be [batch, tokens, hidden]`;
  }
  if (!isLastAxis(axis, x)) return decline`the norm starts at axis ${axis}, not at the last one`;
  if (gamma.dtype !== x.dtype) return decline`${x} is ${x.dtype}, but ${gamma} is ${gamma.dtype}`;
  return checkFusedType(x) ?? checkSpansLastAxis(gamma, x);
}

/** The sum is output 3, which is omitted when only the norm read it. */
function getSkipOutputOptions({ node }: RewriteContext): { outputs?: number } {
  const sum = node.input(0);
  return sum.useCount > 1 || sum.isGraphOutput ? {} : { outputs: 1 };
}

/** rms(x + skip) · gamma, and the sum → SkipSimplifiedLayerNormalization. */
export const fuseSkipRmsNorm = rule("skip-rms-norm", {
  variables: skipVariables,
  match(op, { x, skip, gamma, epsilon, axis }) {
    const sum = op.Add(x, skip);
    return [op.SimplifiedLayerNormalization(sum, gamma, { epsilon, axis, stash_type: absentOr(1) }), sum];
  },
  rewrite(op, { x, skip, gamma, epsilon, axis }, context) {
    const failure = checkSkipNorm(x, skip, gamma, axis);
    if (failure) return failure;
    const [y, , , sum] = op.SkipSimplifiedLayerNormalization(x, skip, gamma, {
      epsilon,
      ...getSkipOutputOptions(context),
    });
    return [y, sum];
  },
});

/** LayerNormalization(x + skip), and the sum → SkipLayerNormalization. */
export const fuseSkipLayerNorm = rule("skip-layer-norm", {
  variables: { ...skipVariables, beta: capture.optional(capture.value) },
  match(op, { x, skip, gamma, beta, epsilon, axis }) {
    const sum = op.Add(x, skip);
    return [op.LayerNormalization(sum, gamma, beta, { epsilon, axis, stash_type: absentOr(1) }), sum];
  },
  rewrite(op, { x, skip, gamma, beta, epsilon, axis }, context) {
    const failure = checkSkipNorm(x, skip, gamma, axis) ?? (beta && checkSpansLastAxis(beta, x));
    if (failure) return failure;
    const [y, , , sum] = op.SkipLayerNormalization(x, skip, gamma, beta, {
      epsilon,
      ...getSkipOutputOptions(context),
    });
    return [y, sum];
  },
});
