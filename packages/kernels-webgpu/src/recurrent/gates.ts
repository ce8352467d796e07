import { activations } from "../core/activations.js";
import { checkOptionNames } from "../core/arguments.js";
import { requireCounts } from "../core/error.js";
import { sliceOperand } from "../core/floats.js";
import { createLaunch } from "../core/launch.js";
import type { Program } from "../core/program.js";
import type { ShaderModule } from "../core/shader-module.js";
import { countElementWorkgroups, forEachElement } from "../tensor/grid.js";

/** Defines `softplus(x)` = log(1 + eˣ). */
export const softplusFunction: ShaderModule<never> = {
  source: /* wgsl */ `
    // log(1 + e) = 2 atanh(e / (2 + e)), as a series: WGSL's log has no relative accuracy near 1.
    fn softplus(x: f32) -> f32 {
      let e = exp(-abs(x));
      let t = e / (2.0 + e);
      let s = t * t;
      let tail = 1.0 / 7.0 + s * (1.0 / 9.0 + s * (1.0 / 11.0 + s / 13.0));
      return max(x, 0.0) + 2.0 * t * (1.0 + s * (1.0 / 3.0 + s * (0.2 + s * tail)));
    }`,
};

/** y = log(1 + eˣ), for `count` f32 values. */
export function softplus(options: { readonly count: number }): Program<"x" | "y"> {
  checkOptionNames("softplus", options, { count: true });
  const { count } = options;
  requireCounts("softplus", { count });
  const launch = createLaunch<"x" | "y">("softplus", countElementWorkgroups(count), {
    imports: [forEachElement, softplusFunction],
    read: { x: ["f32", sliceOperand("x", count)] },
    write: { y: ["f32", sliceOperand("y", count)] },
    uniforms: { u32: { count } },
    source: "fn each(i: u32) { y[i] = softplus(x[i]); }",
  });
  return { launches: [launch], scratchBytes: 0 };
}

export interface LinearAttentionGateOptions {
  readonly rowCount: number;
  readonly headCount: number;
  /** Also computes the operand `beta` from the operand `b`. */
  readonly beta?: boolean;
}

export type LinearAttentionGateOperand = "a" | "dtBias" | "decayScale" | "b" | "decay" | "beta";

/**
 * decay = decayScale · softplus(a + dtBias) and beta = sigmoid(b). `dtBias` and `decayScale` are [headCount], and the
 * other operands [rowCount, headCount]. All are f32.
 */
export function linearAttentionGate(
  options: LinearAttentionGateOptions,
): Program<LinearAttentionGateOperand> {
  const name = "linear-attention-gate";
  checkOptionNames(name, options, { rowCount: true, headCount: true, beta: true });
  const { rowCount, headCount, beta } = options;
  requireCounts(name, { rowCount, headCount });
  const count = rowCount * headCount;
  const launch = createLaunch<LinearAttentionGateOperand>(name, countElementWorkgroups(count), {
    imports: [forEachElement, softplusFunction, activations],
    read: {
      a: ["f32", sliceOperand("a", count)],
      dt_bias: ["f32", sliceOperand("dtBias", headCount)],
      decay_scale: ["f32", sliceOperand("decayScale", headCount)],
      b: beta ? ["f32", sliceOperand("b", count)] : undefined,
    },
    write: {
      decay: ["f32", sliceOperand("decay", count)],
      beta: beta ? ["f32", sliceOperand("beta", count)] : undefined,
    },
    uniforms: { u32: { count, head_count: headCount } },
    source: /* wgsl */ `
      fn each(i: u32) {
        let head = i % u.head_count;
        decay[i] = decay_scale[head] * softplus(a[i] + dt_bias[head]);
        ${beta ? "beta[i] = sigmoid(b[i]);" : ""}
      }`,
  });
  return { launches: [launch], scratchBytes: 0 };
}
