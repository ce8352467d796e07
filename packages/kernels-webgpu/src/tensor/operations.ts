import type { WordType } from "./grid.js";

/** WGSL for one element, from the inputs `a`, `b` and `c`. Names and meanings are ONNX's. */
const FORMULAS = {
  Identity: "a",
  Neg: "-a",
  Abs: "abs(a)",
  Sqrt: "sqrt(a)",
  Reciprocal: "1.0 / a",
  Exp: "exp(a)",
  Log: "log(a)",
  Cos: "cos(reduce_angle(a))",
  Sin: "sin(reduce_angle(a))",
  Floor: "floor(a)",
  Tanh: "safe_tanh(a)",
  Erf: "erf(a)",
  Sigmoid: "sigmoid(a)",
  Relu: "max(a, 0)",
  Gelu: "gelu_erf(a)",
  FastGelu: "gelu_tanh(a)",
  QuickGelu: "a * sigmoid(a * b)",
  IsNaN: "(bitcast<u32>(a) & 0x7fffffffu) > 0x7f800000u",
  NonZero: "a != 0",
  Not: "a == 0",
  Add: "a + b",
  Sub: "a - b",
  Mul: "a * b",
  Div: "a / b",
  Pow: "signed_pow(f32(a), f32(b))",
  Fmod: "remainder_Result(a, b)",
  Mod: "remainder_Result(a, b) + select(0, b, sign(remainder_Result(a, b)) * sign(b) < 0)",
  Min: "min(a, b)",
  Max: "max(a, b)",
  Equal: "a == b",
  Greater: "a > b",
  GreaterOrEqual: "a >= b",
  Less: "a < b",
  LessOrEqual: "a <= b",
  And: "a & b",
  Or: "a | b",
  Xor: "a ^ b",
  Where: "select(c, b, a != 0)",
  /** `b` where `a` ≥ 0, else 0. */
  Trilu: "select(0, b, a >= 0)",
  /** Element number `a` of the sequence that starts at `b` and steps by `c`. */
  Range: "b + Result(a) * c",
};

/** @useDeclaredType */
export type Operation = keyof typeof FORMULAS;

export function isOperation(name: string): name is Operation {
  return Object.hasOwn(FORMULAS, name);
}

/** WGSL for the operation on inputs that are all integers, or not. `Result` in a formula stands for `result`. */
export function getFormula(operation: Operation, result: WordType, inputs: WordType = result): string {
  let source = FORMULAS[operation];
  // With a float exponent, 3² may come out just under 9.
  if (operation === "Pow" && result === "i32")
    source = inputs === "i32" ? "integer_pow(a, b)" : `round(${source})`;
  return `${result}(${source.replaceAll("Result", result)})`;
}

export const OPERATION_HELPERS = /* wgsl */ `
  // WGSL's pow is undefined for a negative base, and only roughly squares.
  fn signed_pow(base: f32, exponent: f32) -> f32 {
    if (exponent == 2.0) { return base * base; }
    if (exponent == 0.0) { return 1.0; }
    let is_odd = abs(exponent % 2.0) == 1.0;
    let magnitude = pow(select(base, abs(base), fract(exponent) == 0.0), exponent);
    return select(magnitude, -magnitude, is_odd && base < 0.0);
  }

  fn integer_pow(base: i32, exponent: i32) -> i32 {
    var result = select(1, 0, exponent < 0 && abs(base) != 1);
    var square = base;
    for (var bits = u32(abs(exponent)); bits > 0u; bits >>= 1u) {
      result *= select(1, square, (bits & 1u) == 1u);
      square *= square;
    }
    return result;
  }

  fn remainder_i32(a: i32, b: i32) -> i32 { return a % b; }

  // WGSL's % rounds a / b, which loses the remainder of a large quotient. Each subtraction here is exact.
  fn remainder_f32(a: f32, b: f32) -> f32 {
    if (!(abs(b) > 0.0) || abs(a) > 3.4028234e38) { return a % b; }
    var rest = abs(a);
    for (var i = 0; i < 280 && rest >= abs(b); i++) {
      let multiple = ldexp(2.0 * frexp(abs(b)).fract, frexp(rest).exp - 1);
      rest -= select(multiple, 0.5 * multiple, multiple > rest);
    }
    return select(rest, -rest, a < 0.0);
  }

  // WGSL bounds the error of sin and cos only in [-π, π], and rotary angles reach 10⁵.
  // 2π is taken in three parts, so that the first two products are exact.
  fn reduce_angle(angle: f32) -> f32 {
    let periods = round(angle * 0.15915494);
    return fma(periods, -3.0199160e-7, fma(periods, -1.9350052e-3, fma(periods, -6.28125, angle)));
  }`;
