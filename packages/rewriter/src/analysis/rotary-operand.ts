// Symbolic analysis of the cos or sin operand of RoPE. Each channel is either
// attentionFactor · cos(position · frequency), or a column of a constant table at the row of the position.

import {
  type Dim,
  isInteger,
  isSameDim,
  isSameShape,
  type Node,
  subDims,
  type Tensor,
  type Value,
} from "@longspan/ir";
import { Decline, decline } from "../engine/decline.js";
import { getConstantScalar } from "../engine/variables.js";
import { broadcastElement, ElementTracer, getConstantElement, type TensorElement } from "./elements.js";

/** Token s of batch row b is at `ids[b, s]`, or at `offset + s`. */
export type Positions = { ids: Value; offset?: undefined } | { ids?: undefined; offset: Dim };

/** attentionFactor · trigFunction(position · frequency). An angle without a function; a constant without positions. */
export interface RotaryTerm {
  attentionFactor: number;
  frequency: number;
  positions?: Positions;
  trigFunction?: "Cos" | "Sin";
  /** Replaces `trigFunction` and `frequency`. */
  table?: { tensor: Tensor; column: number };
}

export interface RotaryOperand {
  positions: Positions;
  channels: RotaryTerm[];
  /** LongRoPE: the channels that the graph selects when the largest position is at least `threshold`. */
  long?: { threshold: number; channels: RotaryTerm[] };
}

const [BATCH, TOKEN] = ["index.b", "index.s"];
const MAX_CHANNELS = 1024;

export function isSamePositions(a: Positions | undefined, b: Positions | undefined): boolean {
  return a?.ids ? a.ids === b?.ids : isSameDim(a?.offset, b?.offset);
}

/** `value` is [B or 1, 1, S, R] if `rank` is 4, and [B or 1, S, R] if it is 3. Leading axes may be left out. */
export function analyzeRotaryOperand(value: Value, rank: 3 | 4): RotaryOperand | Decline {
  const [batch, ...rest] = [1, 1, ...(value.shape ?? [])].slice(-rank);
  const [headCount, tokenCount, width] = [1, ...rest].slice(-3);
  if (
    !value.shape ||
    value.shape.length > rank ||
    headCount !== 1 ||
    typeof width !== "number" ||
    width > MAX_CHANNELS
  ) {
    return decline`${value} has shape ${value.shape}, not one row of channels for each token of the batch`;
  }
  const analyzer = new RotaryOperandAnalyzer(batch, tokenCount, rank);
  const short = analyzer.read(value, width, "short");
  if (short instanceof Decline) return short;
  const long = analyzer.threshold === undefined ? [] : analyzer.read(value, width, "long");
  if (long instanceof Decline) return long;
  const { positions } = short[0] ?? {};
  const all = [...[...short, ...long].map((term) => term.positions), ...analyzer.switchPositions];
  if (!positions || !all.every((other) => isSamePositions(positions, other))) {
    return decline`the channels of ${value} do not all follow the same positions`;
  }
  return {
    positions,
    channels: short,
    long: analyzer.threshold === undefined ? undefined : { threshold: analyzer.threshold, channels: long },
  };
}

class RotaryOperandAnalyzer {
  threshold: number | undefined;
  /** The positions whose maximum is compared with the threshold. */
  readonly switchPositions: (Positions | undefined)[] = [];
  readonly #rank: number;
  readonly #sizes: readonly Dim[];
  readonly #index: readonly Dim[];
  #factorSet: "short" | "long" = "short";
  #tracer = new ElementTracer({});

  constructor(batch: Dim, tokenCount: Dim, rank: number) {
    this.#rank = rank;
    this.#sizes = [batch, tokenCount];
    this.#index = [batch === 1 ? 0 : BATCH, tokenCount === 1 ? 0 : TOKEN];
  }

  read(value: Value, width: number, factorSet: "short" | "long"): RotaryTerm[] | Decline {
    this.#factorSet = factorSet;
    const terms: RotaryTerm[] = [];
    for (let channel = 0; channel < width; channel++) {
      this.#tracer = new ElementTracer({ [BATCH]: this.#sizes[0], [TOKEN]: this.#sizes[1] });
      const [row, token] = this.#index;
      const fullIndex = this.#rank === 4 ? [row, 0, token, channel] : [row, token, channel];
      const index = fullIndex.slice(-(value.shape?.length ?? 0));
      const term = this.#evaluateTerm({ value, index });
      if (term instanceof Decline) return term;
      terms.push(term);
    }
    return terms;
  }

  #evaluateTerm(element: TensorElement | undefined): RotaryTerm | Decline {
    if (!element || !this.#tracer.step())
      return decline`the shapes that the cos and sin depend on are not all known`;
    const { value, index } = this.#tracer.traceSource(element);
    const constant = getConstantElement({ value, index });
    if (constant !== undefined) return { attentionFactor: constant, frequency: 1 };
    if (value.tensor)
      return this.#evaluateTableRow(
        { value, index },
        { offset: subDims(index.at(-2) ?? null, this.#index[1]) },
      );
    const node = value.producer;
    const positions =
      value.dtype && isInteger(value.dtype) ? this.#findPositions({ value, index }) : undefined;
    if (positions) return { attentionFactor: 1, frequency: 1, positions };
    const term = node && this.#evaluateNode(node, { value, index });
    return term ?? decline`the cos or sin depends on ${node ?? value}, and is not a sinusoid of the position`;
  }

  #evaluateNode(node: Node, { value, index }: TensorElement): RotaryTerm | Decline | undefined {
    const evaluateOperand = (inputIndex: number): RotaryTerm | Decline =>
      this.#evaluateTerm(broadcastElement(node, inputIndex, index));
    switch (node.operator) {
      case "Cast": {
        // A narrow type may round a constant or the result of a Cos or Sin, but would change an angle.
        const term = evaluateOperand(0);
        const isAngle = !(term instanceof Decline) && term.positions && !term.trigFunction && !term.table;
        const isAccurate =
          value.dtype === "float32" || value.dtype === "float64" || (!isAngle && value.dtype === "float16");
        return isAccurate ? term : undefined;
      }
      case "Mul":
        return multiplyTerms(evaluateOperand(0), evaluateOperand(1));
      case "MatMul":
        return this.#evaluateOuterProduct(node, index);
      case "Cos":
      case "Sin": {
        const angle = evaluateOperand(0);
        if (angle instanceof Decline) return angle;
        if (!angle.positions || angle.trigFunction || angle.table || value.dtype === "float16")
          return undefined;
        return {
          positions: angle.positions,
          frequency: angle.attentionFactor,
          attentionFactor: 1,
          trigFunction: node.operator,
        };
      }
      case "Gather": {
        const rows =
          node.int("axis", 0) === 0 &&
          this.#findPositions({ value: node.input(1), index: index.slice(0, -1) });
        if (!rows || node.input(0).shape?.length !== 2) return undefined;
        return this.#evaluateTableRow(
          this.#tracer.traceSource({ value: node.input(0), index: ["index.row", index.at(-1) ?? null] }),
          rows,
        );
      }
      case "Where":
        return this.#isLongRopeCondition(node.input(0))
          ? evaluateOperand(this.#factorSet === "long" ? 1 : 2)
          : undefined;
      case "If": {
        const branch = node.subgraph(this.#factorSet === "long" ? "then_branch" : "else_branch");
        return this.#isLongRopeCondition(node.input(0))
          ? this.#evaluateTerm({ value: branch.outputs[value.index], index })
          : undefined;
      }
      default:
        return undefined;
    }
  }

  /** A matmul whose inner size is 1. */
  #evaluateOuterProduct(node: Node, index: TensorElement["index"]): RotaryTerm | Decline | undefined {
    const [left, right] = [node.input(0), node.input(1)];
    const outputBatchShape = node.outputs[0].shape?.slice(0, -2) ?? [];
    const getFactorElement = (value: Value, last: Dim[]): TensorElement | undefined => {
      const batchShape = value.shape?.slice(0, -2) ?? [];
      const rankDifference = outputBatchShape.length - batchShape.length;
      if (
        !batchShape.every((dim, axis) => dim === 1 || isSameDim(dim, outputBatchShape[rankDifference + axis]))
      )
        return undefined;
      return {
        value,
        index: [...batchShape.map((dim, axis) => (dim === 1 ? 0 : index[rankDifference + axis])), ...last],
      };
    };
    if (left.shape?.at(-1) !== 1 || left.shape.length < 2 || right.shape?.at(-2) !== 1) return undefined;
    const [row, column] = index.slice(-2);
    return multiplyTerms(
      this.#evaluateTerm(getFactorElement(left, [row, 0])),
      this.#evaluateTerm(getFactorElement(right, [0, column])),
    );
  }

  #evaluateTableRow({ value, index }: TensorElement, positions: Positions): RotaryTerm | Decline {
    const { tensor } = value;
    const [row, column] = index.slice(-2);
    const isRow = positions.ids || row === "index.row" || isSize(positions.offset);
    const isMatrix = tensor && index.length >= 2 && tensor.shape.slice(0, -2).every((dim) => dim === 1);
    if (
      !isMatrix ||
      typeof column !== "number" ||
      !isRow ||
      (String(row).includes("index.row") && row !== "index.row")
    ) {
      return decline`${value} is read at ${index}, not as a table with a row for each position`;
    }
    return { attentionFactor: 1, frequency: 1, positions, table: { tensor, column } };
  }

  #findPositions(element: TensorElement): Positions | undefined {
    const traceSource = this.#tracer.traceSource(element);
    const offset = subDims(this.#tracer.evaluateInteger(traceSource), this.#index[1]);
    if (isSize(offset)) return { offset };
    const isIds =
      isSameShape(traceSource.value.shape, this.#sizes) && isSameShape(traceSource.index, this.#index);
    return isIds && traceSource.value.dtype === "int64" ? { ids: traceSource.value } : undefined;
  }

  /** max(positions) + a > b, which is how transformers chooses LongRoPE's long factors. */
  #isLongRopeCondition(condition: Value): boolean {
    const comparison = condition.producer;
    const margin = ["GreaterOrEqual", "Greater"].indexOf(comparison?.operator ?? "");
    if (!comparison || margin < 0) return false;
    const sum = comparison.input(0).producer?.operator === "Add" ? comparison.input(0).producer : undefined;
    const maximum = (sum ?? comparison).input(0).producer;
    const [bound, added] = [
      getConstantScalar(comparison.input(1)),
      sum ? getConstantScalar(sum.input(1)) : 0,
    ];
    const isOverAll =
      maximum?.operator === "ReduceMax" && !maximum.inputs[1] && !maximum.attributes.has("axes");
    if (!isOverAll || maximum.int("noop_with_empty_axes", 0) || bound === undefined || added === undefined)
      return false;
    const reduced = maximum.input(0);
    const isPerToken = isSameShape(reduced.shape, this.#sizes.slice(-(reduced.shape?.length ?? 0)));
    const index = this.#index.slice(-(reduced.shape?.length ?? 0));
    this.switchPositions.push(isPerToken ? this.#findPositions({ value: reduced, index }) : undefined);
    this.threshold ??= bound + margin - added;
    return this.threshold === bound + margin - added;
  }
}

/** An expression in the sizes of the inputs alone. */
function isSize(dim: Dim | undefined): boolean {
  return dim !== null && dim !== undefined && !String(dim).includes("index.");
}

/** One factor must be a constant. */
function multiplyTerms(a: RotaryTerm | Decline, b: RotaryTerm | Decline): RotaryTerm | Decline | undefined {
  if (a instanceof Decline) return a;
  if (b instanceof Decline) return b;
  if (a.positions && b.positions) return undefined;
  return { ...(a.positions ? a : b), attentionFactor: Math.fround(a.attentionFactor * b.attentionFactor) };
}
