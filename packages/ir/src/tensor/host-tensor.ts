import { ModelError } from "../errors.js";
import { checkLimit } from "../limits.js";
import {
  type DataType,
  elementCount,
  getArrayType,
  getBitWidth,
  getByteLength,
  isFloat,
  isInteger,
  type TypedArray,
} from "./data-type.js";
import { bfloat16ToFloat32, float16ToFloat32, float32ToBfloat16, float32ToFloat16 } from "./half.js";

/**
 * A tensor in memory. `data` is laid out as in ONNX's `raw_data`: float16 and bfloat16 are bit patterns in a
 * Uint16Array, int64 is a BigInt64Array, bool a Uint8Array, and 4-bit types are packed.
 */
export interface HostTensor {
  readonly dtype: DataType;
  readonly shape: readonly number[];
  readonly data: TypedArray;
}

const WORD = 2 ** 32;

/** Throws unless `shape` is valid and takes exactly `byteLength` bytes. */
export function checkTensorSize(dtype: DataType, shape: readonly number[], byteLength: number): void {
  checkLimit("rank", shape.length, "The rank of a tensor");
  if (!shape.every((dim) => Number.isSafeInteger(dim) && dim >= 0)) {
    throw new ModelError("invalid-tensor", { problem: `[${shape}] is not a valid shape.` });
  }
  const expectedBytes = getByteLength(dtype, shape);
  if (dtype !== "string" && expectedBytes !== byteLength) {
    throw new ModelError("invalid-tensor", {
      problem: `${dtype}[${shape}] takes ${expectedBytes} bytes, but there are ${byteLength}.`,
    });
  }
}

/** Encodes numbers as `dtype`. Integer types truncate; int64 saturates, so ±Infinity gives its extremes. */
export function hostTensor(
  dtype: DataType,
  shape: readonly number[],
  values: ArrayLike<number> | ArrayLike<bigint>,
): HostTensor {
  if (values.length !== elementCount(shape)) {
    throw new ModelError("invalid-tensor", {
      problem: `[${shape}] has ${elementCount(shape)} elements, but ${values.length} values were provided.`,
    });
  }
  if (typeof values[0] !== "bigint")
    return { dtype, shape, data: encodeNumbers(dtype, values as ArrayLike<number>) };
  const integers = values as ArrayLike<bigint>;
  if (dtype === "int64") return { dtype, shape, data: BigInt64Array.from(integers) };
  if (dtype === "uint64") return { dtype, shape, data: BigUint64Array.from(integers) };
  return { dtype, shape, data: encodeNumbers(dtype, Array.from(integers, Number)) };
}

/** Views the bytes where their alignment allows, and copies them otherwise. */
export function hostTensorFromBytes(
  dtype: DataType,
  shape: readonly number[],
  bytes: Uint8Array,
): HostTensor {
  checkTensorSize(dtype, shape, bytes.length);
  const ArrayType = getArrayType(dtype);
  const aligned = bytes.byteOffset % ArrayType.BYTES_PER_ELEMENT === 0 ? bytes : new Uint8Array(bytes);
  const data = new ArrayType(aligned.buffer, aligned.byteOffset, bytes.length / ArrayType.BYTES_PER_ELEMENT);
  return { dtype, shape, data };
}

/** Whether `viewAsNumbers` and `hostTensor` handle the type: floats of 16 bits or more, integers and bool. */
export function isNumeric(dtype: DataType): boolean {
  return isFloat(dtype) || isInteger(dtype) || dtype === "bool";
}

/** The elements as numbers, uncopied where they already are. 64-bit integers past 2⁵³ are rounded. */
export function viewAsNumbers({ dtype, shape, data }: HostTensor): ArrayLike<number> {
  requireNumeric(dtype);
  if (dtype === "float16") return float16ToFloat32(data as Uint16Array);
  if (dtype === "bfloat16") return bfloat16ToFloat32(data as Uint16Array);
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) return decodeInt64(data);
  return getBitWidth(dtype) < 8 ? unpackBits(dtype, data as Uint8Array, elementCount(shape)) : data;
}

/** The elements as a plain array. */
export function toNumbers(tensor: HostTensor): number[] {
  return Array.from(viewAsNumbers(tensor));
}

/**
 * The elements as float32, uncopied for a float32 tensor. `destination`, which has the tensor's element count, may be
 * filled and returned instead of a new array.
 */
export function toFloat32(tensor: HostTensor, destination?: Float32Array<ArrayBuffer>): Float32Array {
  if (tensor.dtype === "bfloat16") return bfloat16ToFloat32(tensor.data as Uint16Array, destination);
  const numbers = viewAsNumbers(tensor);
  return numbers instanceof Float32Array ? numbers : new Float32Array(numbers);
}

function requireNumeric(dtype: DataType): void {
  if (!isNumeric(dtype)) {
    throw new ModelError("unsupported-feature", {
      problem: `${dtype} elements cannot be converted to or from numbers.`,
    });
  }
}

function encodeNumbers(dtype: DataType, values: ArrayLike<number>): TypedArray {
  requireNumeric(dtype);
  if (dtype === "float16") return float32ToFloat16(values);
  if (dtype === "bfloat16") return float32ToBfloat16(values);
  if (dtype === "int64") return new BigInt64Array(encodeInt64(values, 2 ** 63));
  if (dtype === "uint64") return new BigUint64Array(encodeInt64(values, 2 ** 64));
  if (getBitWidth(dtype) < 8) return packBits(getBitWidth(dtype), values);
  const data = new (getArrayType(dtype))(values.length) as Uint8Array;
  if (dtype !== "bool") data.set(values);
  else for (let i = 0; i < values.length; i++) data[i] = values[i] === 0 ? 0 : 1;
  return data;
}

/** 64-bit integers go through pairs of 32-bit words, which allocates no BigInt. */
function decodeInt64(data: BigInt64Array | BigUint64Array): Float64Array {
  const HighWords: TypedArrayOfWords = data instanceof BigInt64Array ? Int32Array : Uint32Array;
  const words = new HighWords(data.buffer, data.byteOffset, 2 * data.length);
  const values = new Float64Array(data.length);
  for (let i = 0; i < values.length; i++) values[i] = words[2 * i + 1] * WORD + (words[2 * i] >>> 0);
  return values;
}

type TypedArrayOfWords = new (
  buffer: ArrayBufferLike,
  byteOffset: number,
  length: number,
) => ArrayLike<number>;

function encodeInt64(values: ArrayLike<number>, bound: number): ArrayBuffer {
  const words = new Uint32Array(2 * values.length);
  for (let i = 0; i < values.length; i++) {
    const value = Math.max(Math.trunc(values[i]), -(2 ** 63));
    words[2 * i] = value >= bound ? WORD - 1 : value;
    words[2 * i + 1] = value >= bound ? bound / WORD - 1 : Math.floor(value / WORD);
  }
  return words.buffer;
}

function unpackBits(dtype: DataType, bytes: Uint8Array, count: number): Int8Array {
  const bits = getBitWidth(dtype);
  const isSigned = dtype.startsWith("int");
  return new Int8Array(count).map((_, i) => {
    const topAligned = bytes[Math.floor((i * bits) / 8)] << (32 - bits - ((i * bits) % 8));
    return isSigned ? topAligned >> (32 - bits) : topAligned >>> (32 - bits);
  });
}

function packBits(bits: number, values: ArrayLike<number>): Uint8Array {
  const bytes = new Uint8Array(Math.ceil((values.length * bits) / 8));
  for (let i = 0; i < values.length; i++) {
    bytes[Math.floor((i * bits) / 8)] |= (values[i] & (2 ** bits - 1)) << ((i * bits) % 8);
  }
  return bytes;
}
