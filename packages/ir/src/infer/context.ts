import { ModelError, type ModelErrorCode } from "../errors.js";
import { formatShape } from "../format.js";
import type { Node } from "../graph/node.js";
import type { Dim, Shape } from "../graph/value.js";
import { checkLimit } from "../limits.js";
import type { InputKey } from "../schema/op-table.js";
import { areDimsConflicting, isStatic, mergeDims } from "../shape/dim.js";
import { normalizeAxis } from "../shape/layout.js";
import { type DataType, isFloat, type TypedArray } from "../tensor/data-type.js";
import { type HostTensor, isNumeric, toNumbers } from "../tensor/host-tensor.js";

/** What is known of a tensor. A Value and a HostTensor are both of this type. */
export interface TensorInfo {
  readonly dtype?: DataType | undefined;
  readonly shape?: Shape | undefined;
  /** The values of a small tensor, as numbers or expressions. */
  readonly elements?: readonly Dim[] | undefined;
  /** The values as in a HostTensor. */
  readonly data?: TypedArray | undefined;
}

/** A TensorInfo whose type and sizes are all known. */
export interface ConcreteInfo extends TensorInfo {
  readonly dtype: DataType;
  readonly shape: readonly number[];
}

/** A node's inputs by position; an omitted one is undefined. */
export type Inputs<Info extends TensorInfo = TensorInfo> = readonly (Info | undefined)[];

/** Numbers for inputs of known sizes, else Dims. */
export type DimType<Info> = Info extends { readonly shape: readonly number[] } ? number : Dim;

/** Validates a node and returns every output that the operator can have. */
export type InferenceRule = (context: InferenceContext) => TensorInfo[];

export function getElements(info: TensorInfo | undefined): readonly Dim[] | undefined {
  if (info?.elements) return info.elements;
  return info?.data && info.dtype && isNumeric(info.dtype) ? toNumbers(info as HostTensor) : undefined;
}

export function createUnknownDims(rank: number): Dim[] {
  checkLimit("rank", rank, "The rank of a result");
  return new Array<Dim>(rank).fill(null);
}

/** A node with what is known of its inputs. A check passes if the type or size that it tests is unknown. */
export class InferenceContext {
  constructor(
    readonly node: Node,
    readonly inputs: Inputs,
  ) {}

  fail(code: ModelErrorCode, problem: string, hint?: string): never {
    throw new ModelError(code, { node: this.node, problem, hint });
  }

  name(key: InputKey): string {
    return this.node.getInputName(this.node.getInputIndex(key));
  }

  /** What is known of an input; undefined if it is omitted. */
  getInput(key: InputKey): TensorInfo | undefined {
    return this.inputs[this.node.getInputIndex(key)];
  }

  has(key: InputKey): boolean {
    return this.getInput(key) !== undefined;
  }

  dtype(key: InputKey): DataType | undefined {
    return this.getInput(key)?.dtype;
  }

  shape(key: InputKey): Shape | undefined {
    return this.getInput(key)?.shape;
  }

  /** The type and shape of an input, without its values. */
  getType(key: InputKey): TensorInfo {
    return { dtype: this.dtype(key), shape: this.shape(key) };
  }

  elements(key: InputKey): readonly Dim[] | undefined {
    return getElements(this.getInput(key));
  }

  /** The values of an input, if all are known numbers. */
  numbers(key: InputKey): readonly number[] | undefined {
    const elements = this.elements(key);
    return isStatic(elements) ? elements : undefined;
  }

  /** An integer vector such as a shape, with null for unknown entries; undefined if even its length is unknown. */
  readVector(key: InputKey): readonly Dim[] | undefined {
    this.requireType(key, "int64", "int32");
    const [length] = this.shape(key)?.length === 0 ? [1] : this.requireShape(key, [null]);
    return this.elements(key) ?? (typeof length === "number" ? createUnknownDims(length) : undefined);
  }

  /** The value of an input that must have one element. */
  readScalar(key: InputKey): Dim {
    const shape = this.shape(key);
    if (shape?.some((dim) => areDimsConflicting(dim, 1)))
      this.fail(
        "invalid-shape",
        `${this.name(key)} must have one element, but its shape is ${formatShape(shape)}.`,
      );
    return this.elements(key)?.[0] ?? null;
  }

  /** Requires an input, if present, to have this shape, where null is any size. Returns the merged shape. */
  requireShape(key: InputKey, expected: Shape): Dim[] {
    const shape = this.shape(key);
    if (!shape) return [...expected];
    if (!matchesShape(shape, expected)) this.rejectShape(key, formatShape(expected));
    return shape.map((dim, axis) => mergeDims(expected[axis], dim));
  }

  /** Requires an input, if present, to have one of these shapes. */
  requireOneOfShapes(key: InputKey, ...shapes: Shape[]): void {
    const shape = this.shape(key);
    if (shape && !shapes.some((expected) => matchesShape(shape, expected)))
      this.rejectShape(key, shapes.map(formatShape).join(" or "));
  }

  /** Requires an input, if present, to broadcast to `target`. */
  requireBroadcast(key: InputKey, target: Shape | undefined): void {
    const shape = this.shape(key);
    if (!shape || !target) return;
    const extra = target.length - shape.length;
    if (extra < 0 || shape.some((dim, axis) => dim !== 1 && areDimsConflicting(dim, target[extra + axis]))) {
      this.rejectShape(key, `one that broadcasts to ${formatShape(target)}`);
    }
  }

  /** The shape of an input that must have at least this rank. */
  requireMinRank(key: InputKey, rank: number): Shape | undefined {
    const shape = this.shape(key);
    if (shape && shape.length < rank) this.rejectShape(key, `of rank ${rank} or more`);
    return shape;
  }

  rejectShape(key: InputKey, expected: string): never {
    return this.fail(
      "invalid-shape",
      `The shape of ${this.name(key)} must be ${expected}, but is ${formatShape(this.shape(key) ?? [])}.`,
    );
  }

  /** Requires an input, if present, to have one of these types. */
  requireType(key: InputKey, ...allowed: DataType[]): void {
    const dtype = this.dtype(key);
    if (dtype && !allowed.includes(dtype))
      this.fail("invalid-type", `${this.name(key)} must be ${allowed.join(" or ")}, not ${dtype}.`);
  }

  /** The common dtype of the inputs that are present. */
  requireSameType(keys: Iterable<InputKey> = this.inputs.keys()): DataType | undefined {
    let common: DataType | undefined;
    for (const key of keys) {
      if (common) this.requireType(key, common);
      common ??= this.dtype(key);
    }
    return common;
  }

  requireFloatType(keys?: Iterable<InputKey>): DataType | undefined {
    const dtype = this.requireSameType(keys);
    if (dtype && !isFloat(dtype))
      this.fail("invalid-type", `A floating-point input is required, but the type is ${dtype}.`);
    return dtype;
  }

  /** Whether both inputs are present; one alone is an error. */
  hasPair(first: InputKey, second: InputKey): boolean {
    if (this.has(first) !== this.has(second))
      this.fail("invalid-input", `${this.name(first)} and ${this.name(second)} must be provided together.`);
    return this.has(first);
  }

  require(keys: readonly InputKey[], reason: string): void {
    const missing = keys.find((key) => !this.has(key));
    if (missing !== undefined) this.fail("invalid-input", `${this.name(missing)} is required ${reason}.`);
  }

  forbid(keys: readonly InputKey[], reason: string): void {
    const provided = keys.find((key) => this.has(key));
    if (provided !== undefined)
      this.fail("invalid-input", `${this.name(provided)} is not allowed ${reason}.`);
  }

  /** An integer attribute in [min, 2³¹). */
  readCount(name: string, fallback?: number, min = 1): number {
    const value = this.node.int(name, fallback);
    if (value < min || value >= 2 ** 31)
      this.fail("invalid-attribute", `${name} must be from ${min} to ${2 ** 31 - 1}, but is ${value}.`);
    return value;
  }

  /** A finite float attribute that is not negative. */
  readNonNegative(name: string, fallback: number): number {
    const value = this.node.float(name, fallback);
    if (!Number.isFinite(value) || value < 0)
      this.fail("invalid-attribute", `${name} must be 0 or more, but is ${value}.`);
    return value;
  }

  /** An attribute with a fixed set of values; the first is the default. */
  readChoice<const Option extends string | number>(name: string, options: readonly Option[]): Option {
    const [fallback] = options;
    const value =
      typeof fallback === "string" ? this.node.string(name, fallback) : this.node.int(name, fallback);
    if (!options.includes(value as Option))
      this.fail(
        "invalid-attribute",
        `${name} must be ${options.join(" or ")}, but is ${JSON.stringify(value)}.`,
      );
    return value as Option;
  }

  readFlag(name: string, fallback: 0 | 1 = 0): boolean {
    return this.readChoice(name, [fallback, 1 - fallback]) === 1;
  }

  readAxis(rank: number, fallback?: number, name = "axis"): number {
    return normalizeAxis(this.node.int(name, fallback), rank, this.node);
  }

  /** Normalizes axes, which must differ. */
  normalizeAxes(axes: readonly number[], rank: number): number[] {
    const normalized = axes.map((axis) => normalizeAxis(axis, rank, this.node));
    if (new Set(normalized).size < axes.length)
      this.fail("invalid-attribute", `axes [${axes}] contains a duplicate.`);
    return normalized;
  }

  /** Input 1 or, in older opsets, an attribute: undefined if neither is present, and null if the values are unknown. */
  readInputOrAttribute(name: string): readonly number[] | undefined | null {
    if (!this.has(1)) return this.node.attributes.has(name) ? this.node.ints(name) : undefined;
    const values = this.readVector(1);
    return isStatic(values) ? values : null;
  }

  /** Throws `unsupported-feature` if `result`, which depends on the values of inputs, is unknown. */
  requireKnown<Result>(result: Result | undefined | null, subject: string): Result {
    return result ?? this.fail("unsupported-feature", `${subject} must be known before the node runs.`);
  }
}

function matchesShape(shape: Shape, expected: Shape): boolean {
  return (
    shape.length === expected.length && !shape.some((dim, axis) => areDimsConflicting(dim, expected[axis]))
  );
}
