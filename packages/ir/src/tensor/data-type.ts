/** ONNX's code, the bits of an element, and the array that holds elements on the host. */
const DATA_TYPES = {
  float32: [1, 32, Float32Array],
  uint8: [2, 8, Uint8Array],
  int8: [3, 8, Int8Array],
  uint16: [4, 16, Uint16Array],
  int16: [5, 16, Int16Array],
  int32: [6, 32, Int32Array],
  int64: [7, 64, BigInt64Array],
  string: [8, 0, Uint8Array],
  bool: [9, 8, Uint8Array],
  float16: [10, 16, Uint16Array],
  float64: [11, 64, Float64Array],
  uint32: [12, 32, Uint32Array],
  uint64: [13, 64, BigUint64Array],
  complex64: [14, 64, Float32Array],
  complex128: [15, 128, Float64Array],
  bfloat16: [16, 16, Uint16Array],
  float8e4m3fn: [17, 8, Uint8Array],
  float8e4m3fnuz: [18, 8, Uint8Array],
  float8e5m2: [19, 8, Uint8Array],
  float8e5m2fnuz: [20, 8, Uint8Array],
  uint4: [21, 4, Uint8Array],
  int4: [22, 4, Uint8Array],
  float4e2m1: [23, 4, Uint8Array],
  float8e8m0: [24, 8, Uint8Array],
  uint2: [25, 2, Uint8Array],
  int2: [26, 2, Uint8Array],
} as const;

/** An ONNX element type. @useDeclaredType */
export type DataType = keyof typeof DATA_TYPES;

export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

/** @inline */
export interface TypedArrayConstructor {
  new (length: number): TypedArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
}

const BY_CODE = new Map<number, DataType>(
  Object.entries(DATA_TYPES).map(([dtype, [code]]) => [code, dtype as DataType]),
);

/** The type's number in `TensorProto.DataType`, as in Cast's `to`. */
export function getDataTypeCode(dtype: DataType): number {
  return DATA_TYPES[dtype][0];
}

export function dataTypeFromCode(code: number): DataType | undefined {
  return BY_CODE.get(code);
}

export function getBitWidth(dtype: DataType): number {
  return DATA_TYPES[dtype][1];
}

export function getArrayType(dtype: DataType): TypedArrayConstructor {
  return DATA_TYPES[dtype][2];
}

/** float16, bfloat16, float32 or float64. */
export function isFloat(dtype: DataType): boolean {
  return dtype === "float32" || dtype === "float16" || dtype === "bfloat16" || dtype === "float64";
}

export function isInteger(dtype: DataType): boolean {
  return dtype.startsWith("int") || dtype.startsWith("uint");
}

export function elementCount(shape: readonly number[]): number {
  let count = 1;
  for (const dim of shape) count *= dim;
  return count;
}

/** Types under 8 bits are packed, low bits first. */
export function getByteLength(dtype: DataType, shape: readonly number[]): number {
  return Math.ceil(elementCount(shape) * (getBitWidth(dtype) / 8));
}
