import { ModelError } from "./errors.js";

/** Input that exceeds these is rejected with `limit-exceeded`. */
export const LIMITS = {
  /** Bytes of one `.onnx` or `.pb` file: the limit of protobuf. External data has none. */
  fileBytes: 2 ** 31 - 1,
  /** Bytes of a file other than the `raw_data` of large tensors. */
  structureBytes: 2 ** 29,
  /** Protobuf messages and list entries in one file: nodes, names, attributes, dimensions. */
  records: 4_000_000,
  /** Bytes of a file in `int32_data`, `int64_data` and `uint64_data`, which cannot be read lazily. */
  integerListBytes: 2 ** 25,
  /** Nesting depth of protobuf messages. A subgraph takes three levels. */
  nesting: 64,
  rank: 32,
  /** Elements of a tensor computed by `evaluateNode`. */
  evaluatedElements: 2 ** 28,
} as const;

/** Tensors up to this size are read during loading, so that they are available synchronously. */
export const SMALL_TENSOR_BYTES = 4096;

export function checkLimit(limit: keyof typeof LIMITS, actual: number, subject: string): void {
  if (actual > LIMITS[limit]) {
    throw new ModelError("limit-exceeded", {
      problem: `${subject} is ${actual}; the limit is ${LIMITS[limit]}.`,
    });
  }
}
