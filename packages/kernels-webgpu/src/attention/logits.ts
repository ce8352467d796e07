import { activations } from "../core/activations.js";
import { createFloatElement, type FloatType, getFloatBytes } from "../core/floats.js";
import { bindInput, type ShaderModule } from "../core/shader-module.js";

/** The shape of a bias or mask. The first three dimensions are those of the scores, or 1. */
export type ScoreShape = readonly [batch: number, heads: number, tokens: number, keys: number];

/** How q · k becomes a logit: scale, cap, then add. */
export interface Logits {
  readonly scale: number;
  readonly softcap?: number;
  /** The operand `bias`. */
  readonly bias?: { readonly shape: ScoreShape; readonly type: FloatType };
  /** The i32 operand `mask`. Where it is 0, `penalty` is added. */
  readonly mask?: { readonly shape: ScoreShape; readonly penalty: number };
}

/**
 * Defines `apply_scale(product)`, `apply_softcap(product)` and `get_logit(product, score_index)`, where the index is
 * (batch, head, token, key position).
 */
export function createLogitsModule({ scale, softcap, bias, mask }: Logits): ShaderModule {
  return {
    imports: [
      bias && bindScoreInput("bias", bias.shape, bias.type),
      mask && { imports: [bindScoreInput("mask", mask.shape)], uniforms: { f32: { penalty: mask.penalty } } },
      softcap ? { imports: [activations], uniforms: { f32: { softcap } } } : undefined,
    ],
    uniforms: { f32: { scale } },
    source: /* wgsl */ `
      fn apply_scale(product: f32) -> f32 { return product * u.scale; }
      fn apply_softcap(product: f32) -> f32 {
        return ${softcap ? "u.softcap * safe_tanh(apply_scale(product) / u.softcap)" : "apply_scale(product)"};
      }
      fn get_logit(product: f32, score_index: vec4u) -> f32 {
        var x = apply_softcap(product);
        ${bias ? "x += load_bias(dot(score_index, u.bias_strides));" : ""}
        ${mask ? "x += select(u.penalty, 0.0, mask[dot(score_index, u.mask_strides)] != 0);" : ""}
        return x;
      }`,
  };
}

function bindScoreInput(operand: string, shape: ScoreShape, type?: FloatType): ShaderModule {
  const countElementsFrom = (axis: number): number => shape.slice(axis).reduce((a, b) => a * b, 1);
  const strides = shape.map((dimension, axis) => (dimension === 1 ? 0 : countElementsFrom(axis + 1)));
  return {
    imports: [
      bindInput(
        operand,
        type ? createFloatElement(type, 1) : "i32",
        countElementsFrom(0) * getFloatBytes(type ?? "f32"),
      ),
    ],
    uniforms: { vec4u: { [`${operand}_strides`]: strides } },
  };
}

/** Defines `get_sink_state(head)`, the (largest logit, sum of weights) that a softmax starts from. */
export function createSinkModule(sink: "zero" | FloatType | undefined, heads: number): ShaderModule {
  const defineSinkState = (state: string): string =>
    `fn get_sink_state(head: u32) -> vec2f { return vec2f(${state}); }`;
  if (sink === undefined) return { source: defineSinkState("LOWEST, 0.0") };
  if (sink === "zero") return { source: defineSinkState("0.0, 1.0") };
  return {
    imports: [bindInput("headSink", createFloatElement(sink, 1), heads * getFloatBytes(sink))],
    source: defineSinkState("load_headSink(head), 1.0"),
  };
}
