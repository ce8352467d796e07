import type { Attribute } from "../graph/attribute.js";
import { Graph } from "../graph/graph.js";
import { Value } from "../graph/value.js";
import { getSchemaInputName, type OpSchema } from "../schema/op-table.js";
import { type DataType, getDataTypeCode } from "../tensor/data-type.js";
import { type HostTensor, hostTensor } from "../tensor/host-tensor.js";
import { Tensor } from "../tensor/tensor.js";

/** A scalar or a vector. Its dtype is that of the input (int64 for shapes and indices) or of the other operands. */
export type Literal = number | boolean | readonly number[];

/** What a builder takes as an input. Anything but a Value becomes an initializer. */
export type Operand = Value | Tensor | HostTensor | Literal;

/** A plain attribute value, or an `Attribute` to state its type. */
export type AttributeLiteral =
  Attribute | number | bigint | boolean | string | readonly number[] | Tensor | HostTensor | Graph;

const INT64_INPUTS = [
  "shape",
  "axes",
  "axis",
  "starts",
  "ends",
  "steps",
  "split",
  "repeats",
  "indices",
  "k",
  "position_ids",
  "mask",
  "nonpad_kv_seqlen",
];
const INT32_INPUTS = [
  "seqlens_k",
  "total_sequence_length",
  "past_sequence_length",
  "selected_indices",
  "selected_counts",
  "g_idx",
  "key_padding_mask",
];

export function isLiteral(operand: Operand): operand is Literal {
  return typeof operand !== "object" || Array.isArray(operand);
}

export function createLiteralTensor(literal: Literal, dtype?: DataType): HostTensor {
  if (typeof literal === "boolean") return hostTensor("bool", [], [Number(literal)]);
  const values = typeof literal === "number" ? [literal] : literal;
  const shape = typeof literal === "number" ? [] : [literal.length];
  return hostTensor(dtype ?? (values.every(Number.isInteger) ? "int64" : "float32"), shape, values);
}

/** The type that a literal takes as input `index`; undefined when every operand is a literal. */
export function inferLiteralType(
  schema: OpSchema,
  operands: readonly (Operand | undefined)[],
  index: number,
): DataType | undefined {
  const getFixedType = (inputIndex: number): DataType | undefined => {
    const name = getSchemaInputName(schema, inputIndex);
    if (name === "condition") return "bool";
    if (INT64_INPUTS.includes(name)) return "int64";
    return INT32_INPUTS.includes(name) ? "int32" : undefined;
  };
  const dataOperands = operands.filter(
    (operand, inputIndex) => operand !== undefined && !getFixedType(inputIndex),
  ) as Operand[];
  const typed = dataOperands.flatMap((operand) => (isLiteral(operand) ? [] : [operand]));
  const hasFraction = dataOperands
    .flat()
    .some((value) => typeof value === "number" && !Number.isInteger(value));
  const fallback = hasFraction || typed.some((operand) => operand instanceof Value) ? "float32" : undefined;
  return getFixedType(index) ?? typed.find((operand) => operand.dtype)?.dtype ?? fallback;
}

/** With no declared type, integers become `int` attributes. */
export function toAttribute(
  literal: AttributeLiteral,
  declared?: NonNullable<OpSchema["attributes"]>[string],
): Attribute {
  if (typeof literal === "string") {
    return declared === "dtype"
      ? { type: "int", value: getDataTypeCode(literal as DataType) }
      : { type: "string", value: literal };
  }
  if (typeof literal === "boolean") return { type: "int", value: Number(literal) };
  if (typeof literal === "bigint") return { type: "int", value: literal };
  if (typeof literal === "number") {
    const isInt = declared !== "float" && Number.isInteger(literal);
    return isInt ? { type: "int", value: literal } : { type: "float", value: Math.fround(literal) };
  }
  if (literal instanceof Graph) return { type: "graph", value: literal };
  if ("dtype" in literal) return { type: "tensor", value: Tensor.from(literal) };
  if ("type" in literal) return literal;
  const areInts = declared !== "floats" && literal.every(Number.isInteger);
  return areInts ? { type: "ints", value: literal } : { type: "floats", value: literal.map(Math.fround) };
}
