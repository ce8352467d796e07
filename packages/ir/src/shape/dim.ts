/* Arithmetic on dimensions. A symbol stands for a size, so it is never negative; null makes any result null. */
import type { Dim, Shape } from "../graph/value.js";
import {
  addPolynomials,
  createConstant,
  dividePolynomials,
  formatPolynomial,
  multiplyPolynomials,
  type Polynomial,
  parsePolynomial,
} from "./polynomial.js";

/** A dimension's coefficients by monomial: `"2*a*b + 1"` has 2 for `a*b` and 1 for "". */
export function toPolynomial(dim: number | string): Polynomial {
  return typeof dim === "number" ? createConstant(dim) : parsePolynomial(dim);
}

/** The canonical form: `"s17 + s16"` becomes `"s16 + s17"`. */
export function simplifyDim(dim: Dim): Dim {
  return typeof dim === "string" ? (formatPolynomial(parsePolynomial(dim)) ?? dim) : dim;
}

export function addDims(a: Dim, b: Dim): Dim {
  if (typeof a === "number" && typeof b === "number") return a + b;
  return a === null || b === null ? null : formatPolynomial(addPolynomials(toPolynomial(a), toPolynomial(b)));
}

export function subDims(a: Dim, b: Dim): Dim {
  if (typeof a === "number" && typeof b === "number") return a - b;
  return a === null || b === null
    ? null
    : formatPolynomial(addPolynomials(toPolynomial(a), toPolynomial(b), -1));
}

export function mulDims(a: Dim, b: Dim): Dim {
  if (a === 0 || b === 0) return 0;
  if (typeof a === "number" && typeof b === "number") return a * b;
  return a === null || b === null
    ? null
    : formatPolynomial(multiplyPolynomials(toPolynomial(a), toPolynomial(b)));
}

/** Null unless the division is exact. */
export function divDims(a: Dim, b: Dim): Dim {
  if (typeof a === "number" && typeof b === "number") return a % b === 0 ? a / b : null;
  const quotient = a === null || b === null ? undefined : dividePolynomials(toPolynomial(a), toPolynomial(b));
  return quotient ? formatPolynomial(quotient) : null;
}

/** ceil(a / b); a symbolic `a` must divide exactly. */
export function ceilDivDim(a: Dim, b: number): Dim {
  return typeof a === "number" ? Math.ceil(a / b) : divDims(a, b);
}

export function multiplyAllDims(dims: Shape): Dim {
  return dims.reduce(mulDims, 1);
}

/** Whether a = b for every value of the symbols. */
export function isSameDim(a: Dim | undefined, b: Dim | undefined): boolean {
  if (a === null || a === undefined || b === undefined) return false;
  return a === b || subDims(a, b) === 0;
}

export function isSameShape(a: Shape | undefined, b: Shape | undefined): boolean {
  return a !== undefined && a.length === b?.length && a.every((dim, axis) => isSameDim(dim, b[axis]));
}

/** Whether a ≥ b can be shown for every value of the symbols. */
export function isAtLeast(a: Dim, b: Dim): boolean {
  const difference = subDims(a, b);
  if (typeof difference === "string")
    return [...parsePolynomial(difference).values()].every((coefficient) => coefficient > 0);
  return difference !== null && difference >= 0;
}

/** Whether a > b can be shown for every value of the symbols. */
export function isGreaterThan(a: Dim, b: Dim): boolean {
  return typeof a === "number" && typeof b === "number" ? a > b : isAtLeast(a, addDims(b, 1));
}

/** Whether both are numbers, and unequal. */
export function areDimsConflicting(a: Dim, b: Dim): boolean {
  return typeof a === "number" && typeof b === "number" && a !== b;
}

export function maxDim(a: Dim, b: Dim): Dim {
  if (isAtLeast(a, b)) return a;
  return isAtLeast(b, a) ? b : null;
}

export function minDim(a: Dim, b: Dim): Dim {
  if (isAtLeast(a, b)) return b;
  return isAtLeast(b, a) ? a : null;
}

/** The more specific of two dimensions that must be equal. */
export function mergeDims(a: Dim, b: Dim): Dim {
  return typeof b === "number" ? b : (a ?? b);
}

export function isStatic(shape: Shape | undefined): shape is readonly number[] {
  return shape?.every((dim) => typeof dim === "number") ?? false;
}
