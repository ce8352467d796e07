// Symbolic analysis of an attention mask, independent of the operators that compute it.
//
// Its element for batch row b, query q and key k is traced back to comparisons of indices and to a read of the
// padding mask at (b, k). With d = P + q − k, the distance from the query back to the key, each comparison is
// constant between a few values of d. So finitely many cases cover every size, and each is evaluated.

import {
  addDims,
  type Dim,
  evaluateNode,
  hostTensor,
  isAtLeast,
  isSameShape,
  mulDims,
  type Node,
  type Shape,
  subDims,
  toNumbers,
  type Value,
} from "@longspan/ir";
import { Decline, decline } from "../engine/decline.js";
import { tryOrUndefined } from "../engine/inference.js";
import {
  broadcastElement,
  ElementTracer,
  getConcatSegments,
  getConstantElement,
  type Index,
  type TensorElement,
} from "./elements.js";

/** A non-padding token attends to a key when 0 ≤ d < `window`. */
export interface MaskInfo {
  /** Undefined when there is no window. */
  window?: number;
  /** The [B, T] input whose zeros mark padding, if the mask reads one. */
  paddingMask?: Value;
}

/** An additive bias of at most this value masks a key: exp() of it is 0 in every float type. */
const MAX_MASKED_BIAS = -1e4;
const MAX_CASES = 16;
const MAX_COMBINATIONS = 64;
const [BATCH, HEAD, QUERY, KEY] = ["index.b", "index.h", "index.q", "index.k"];
const ELEMENTWISE = new Set(
  "Abs Add And Cast Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Neg Not Or Sub Where Xor".split(
    " ",
  ),
);

/** The distances from `low` to `high`, either of which may be infinite, and the padding mask's element. */
interface MaskCase {
  low: number;
  high: number;
  padding: 0 | 1;
}

/** The values that an element may have. */
type ValueSet = readonly number[];

/** Reduces a boolean (true = visible) or additive mask to a causal window, or declines with a reason. */
export function analyzeMask(mask: Value): (MaskInfo & { shape: Shape }) | Decline {
  if (!mask.shape || mask.shape.length < 2 || mask.shape.length > 4 || mask.shape.includes(null)) {
    return decline`the shape of the mask ${mask} is ${mask.shape}`;
  }
  const shape = [1, 1, ...mask.shape].slice(-4);
  const analyzer = new MaskAnalyzer(mask, shape);
  const isVisible = (x: number): boolean => x === (mask.dtype === "bool" ? 1 : 0);
  const isMasked = (x: number): boolean => (mask.dtype === "bool" ? x === 0 : x <= MAX_MASKED_BIAS);
  let window: number | undefined;

  // Evaluating a case may show that it has to be split, so the next is chosen only afterwards.
  for (let low = shape[2] === 1 ? 0 : Number.NEGATIVE_INFINITY; low < Number.POSITIVE_INFINITY; ) {
    const breakpointCount = analyzer.breakpoints.size;
    if (breakpointCount > MAX_CASES)
      return decline`the mask ${mask} has more than ${MAX_CASES} distance intervals`;
    const high = Math.min(...[...analyzer.breakpoints].filter((breakpoint) => breakpoint > low)) - 1;
    const [padded, unpadded] = [
      analyzer.read({ low, high, padding: 0 }),
      analyzer.read({ low, high, padding: 1 }),
    ];
    if (padded instanceof Decline) return padded;
    if (unpadded instanceof Decline) return unpadded;
    if (analyzer.breakpoints.size > breakpointCount) continue;
    if (low < 0) {
      if (![...padded, ...unpadded].every(isMasked))
        return decline`the mask ${mask} lets a query attend to future keys`;
    } else if (low > 0 && unpadded.every(isMasked)) {
      window ??= low;
    } else if (window !== undefined || !unpadded.every(isVisible)) {
      return decline`the mask ${mask} is ${unpadded} for a key at distance ${low}, so it is not a causal window`;
    }
    low = high + 1;
  }
  return {
    window: window !== undefined && window < 2 ** 31 ? window : undefined,
    paddingMask: analyzer.paddingMask,
    shape,
  };
}

class MaskAnalyzer {
  /** The distances at which a comparison changes. */
  readonly breakpoints = new Set([0]);
  paddingMask: Value | undefined;
  readonly #mask: Value;
  readonly #shape: Shape;
  readonly #index: Index;
  /** P + q − k. */
  readonly #distance: Dim;
  #tracer = new ElementTracer({});
  #case: MaskCase = { low: 0, high: 0, padding: 1 };

  constructor(mask: Value, shape: Shape) {
    this.#mask = mask;
    this.#shape = shape;
    this.#index = [BATCH, HEAD, QUERY, KEY].map((symbol, axis) =>
      shape[axis] === 1 && axis < 3 ? 0 : symbol,
    );
    this.#distance = subDims(addDims(subDims(shape[3], shape[2]), this.#index[2]), KEY);
  }

  read(maskCase: MaskCase): ValueSet | Decline {
    const [batch, headCount, tokenCount, totalLength] = this.#shape;
    this.#tracer = new ElementTracer({
      [BATCH]: batch,
      [HEAD]: headCount,
      [QUERY]: tokenCount,
      [KEY]: totalLength,
    });
    this.#case = maskCase;
    return this.#evaluateElement({
      value: this.#mask,
      index: this.#index.slice(-(this.#mask.shape?.length ?? 4)),
    });
  }

  #evaluateElement(element: TensorElement): ValueSet | Decline {
    if (!this.#tracer.step()) return decline`the mask ${this.#mask} exceeds the limit on traced nodes`;
    const { value, index } = this.#tracer.traceSource(element);
    const node = value.producer;
    if (!node) return this.#evaluateLeaf({ value, index });
    if (node.operator === "ConstantOfShape") {
      const fill = node.attributes.has("value") ? node.tensor("value").host : undefined;
      return fill ? toNumbers(fill) : [0];
    }
    if (node.operator === "Trilu") return this.#evaluateTrilu(node, index);
    if (node.operator === "Concat") return this.#evaluateConcat(node, index);
    const results =
      this.#evaluateComparison(node, index) ??
      (ELEMENTWISE.has(node.operator) ? this.#evaluateElementwise(node, index) : undefined);
    return (
      results ?? decline`the mask depends on ${node}, in a way that is not a causal, window or padding term`
    );
  }

  #evaluateLeaf({ value, index }: TensorElement): ValueSet | Decline {
    const constant = getConstantElement({ value, index });
    if (constant !== undefined) return [constant];
    const isPadding =
      value.isGraphInput &&
      (this.paddingMask ?? value) === value &&
      (value.dtype === "bool" || value.dtype?.startsWith("int")) &&
      isSameShape(value.shape, [this.#shape[0], this.#shape[3]]) &&
      isSameShape(index, [this.#index[0], KEY]);
    if (!isPadding)
      return decline`the mask reads ${value} at ${index}; only an integer [batch, key] padding mask is supported`;
    this.paddingMask = value;
    return [this.#case.padding];
  }

  /** Whether `difference` ≥ 0 in the current case: [1], [0], or both if that cannot be shown. */
  #isNotNegative(difference: Dim): ValueSet {
    const { low, high } = this.#case;
    for (const slope of [0, 1, -1]) {
      // difference = rest + slope · d
      const rest = subDims(difference, mulDims(slope, this.#distance));
      if (rest === null || String(rest).includes(KEY)) continue;
      if (typeof rest === "number" && slope !== 0) this.breakpoints.add(slope > 0 ? -rest : rest + 1);
      const [min, max] = (slope < 0 ? [high, low] : [low, high]).map((d) => {
        if (slope === 0) return rest;
        return Number.isFinite(d) ? addDims(rest, slope * d) : null;
      });
      if (isAtLeast(min, 0)) return [1];
      if (isAtLeast(-1, max)) return [0];
    }
    return [0, 1];
  }

  /** Undefined unless the node compares two integer expressions. */
  #evaluateComparison(node: Node, index: Index): ValueSet | undefined {
    if (!/^(Greater|Less|Equal)/.test(node.operator)) return undefined;
    const [a, b] = [0, 1].map((inputIndex) =>
      this.#tracer.evaluateInteger(broadcastElement(node, inputIndex, index)),
    );
    if (a === null || b === null) return undefined;
    const compareAtLeast = (x: Dim, y: Dim, margin = 0): ValueSet =>
      this.#isNotNegative(subDims(x, addDims(y, margin)));
    if (node.operator === "Equal")
      return compareAtLeast(a, b).flatMap((one) => compareAtLeast(b, a).map((other) => one * other));
    const margin = node.operator.endsWith("OrEqual") ? 0 : 1;
    return node.operator.startsWith("Greater") ? compareAtLeast(a, b, margin) : compareAtLeast(b, a, margin);
  }

  #evaluateElementwise(node: Node, index: Index): ValueSet | Decline | undefined {
    let combinations: number[][] = [[]];
    for (const inputIndex of node.inputs.keys()) {
      const element = broadcastElement(node, inputIndex, index);
      const operand = element && this.#evaluateElement(element);
      if (!operand || operand instanceof Decline) return operand;
      combinations = combinations.flatMap((earlier) => operand.map((x) => [...earlier, x]));
      if (combinations.length > MAX_COMBINATIONS) return undefined;
    }
    const evaluate = (operands: number[]): number => {
      const scalars = operands.map((x, inputIndex) =>
        hostTensor(node.input(inputIndex).dtype ?? "float32", [], [x]),
      );
      return toNumbers(evaluateNode(node, scalars)[0])[0];
    };
    return tryOrUndefined(() => [...new Set(combinations.map(evaluate))]);
  }

  #evaluateTrilu(node: Node, index: Index): ValueSet | Decline {
    const diagonal = node.inputs[1] ? this.#tracer.evaluateInteger({ value: node.input(1), index: [] }) : 0;
    const above = subDims(subDims(index[index.length - 1], index[index.length - 2]), diagonal);
    const isKept = this.#isNotNegative(node.int("upper", 1) ? above : subDims(0, above));
    const kept = isKept.includes(1) ? this.#evaluateElement({ value: node.input(0), index }) : [];
    return kept instanceof Decline || !isKept.includes(0) ? kept : [0, ...kept];
  }

  /** The element may come from any input for which its index is not provably out of range. */
  #evaluateConcat(node: Node, index: Index): ValueSet | Decline {
    const all: number[] = [];
    for (const { element, localIndex, size } of getConcatSegments(node, index)) {
      const bounds = [localIndex, subDims(size, addDims(localIndex, 1))];
      if (!bounds.every((bound) => this.#isNotNegative(bound).includes(1))) continue;
      const found =
        localIndex === null
          ? decline`the inputs of ${node} have unknown sizes`
          : this.#evaluateElement(element);
      if (found instanceof Decline) return found;
      all.push(...found);
    }
    return [...new Set(all)];
  }
}
