import type { Value } from "@longspan/ir";
import { type Decline, decline } from "../engine/decline.js";
import { either, type Pattern, type PatternOps } from "../engine/pattern.js";
import { type RewriteContext, rule } from "../engine/rule.js";
import { capture } from "../engine/variables.js";
import { checkFusedType } from "./norms.js";

/** Constants of shape [1] would turn a scalar into a vector. */
function checkElementwise(x: Value, { node }: RewriteContext): Decline | undefined {
  const isRaised = x.shape?.length === 0 && node.outputs[0].shape?.length !== 0;
  return isRaised ? decline`the result has a higher rank than ${x}` : checkFusedType(x);
}

/** 0.5 · x · (1 + activation), in any grouping. */
function matchGelu(op: PatternOps, x: Pattern, activation: Pattern): Pattern {
  const gate = op.Add(activation, 1);
  return either(op.Mul(op.Mul(x, gate), 0.5), op.Mul(op.Mul(x, 0.5), gate), op.Mul(x, op.Mul(gate, 0.5)));
}

/** x · σ(alpha · x) → QuickGelu. With alpha = 1 it is SiLU. */
export const fuseSilu = rule("silu", {
  variables: { x: capture.value, alpha: capture.optional(capture.scalar) },
  match: (op, { x, alpha }) => op.Mul(x, op.Sigmoid(either(x, op.Mul(x, alpha)))),
  rewrite: (op, { x, alpha = 1 }, context) => checkElementwise(x, context) ?? op.QuickGelu(x, { alpha }),
});

/** 0.5 · x · (1 + erf(x / √2)) → Gelu. */
export const fuseErfGelu = rule("erf-gelu", {
  variables: { x: capture.value },
  match: (op, { x }) => matchGelu(op, x, op.Erf(either(op.Div(x, Math.SQRT2), op.Mul(x, Math.SQRT1_2)))),
  rewrite: (op, { x }, context) => checkElementwise(x, context) ?? op.MsGelu(x),
});

/** 0.5 · x · (1 + tanh(√(2/π) · (x + 0.044715 · x³))) → FastGelu. */
export const fuseTanhGelu = rule("tanh-gelu", {
  variables: { x: capture.value },
  match(op, { x }) {
    const cube = either(op.Pow(x, 3), op.Mul(x, op.Mul(x, x)));
    return matchGelu(op, x, op.Tanh(op.Mul(op.Add(x, op.Mul(cube, 0.044715)), Math.sqrt(2 / Math.PI))));
  },
  rewrite: (op, { x }, context) => checkElementwise(x, context) ?? op.FastGelu(x),
});
