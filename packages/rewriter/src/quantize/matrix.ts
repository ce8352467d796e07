import {
  type HostTensor,
  hostTensor,
  hostTensorFromBytes,
  type Tensor,
  toFloat32,
  viewAsBytes,
} from "@longspan/ir";
import { RewriteError } from "../errors.js";
import { createLazyRowTensor, readRows } from "../weights/rows.js";
import {
  type BlockFormat,
  type BlockParameters,
  fitBlocks,
  MIN_SCALE,
  packCodes,
  packZeroPoints,
} from "./blocks.js";

/** Computes a vector when it is first called, and keeps it. */
export type LazyVector = () => Promise<Float32Array>;

/** What is quantized is matrix[n, k] · columnFactors[k] / rowDivisors[n]. */
export interface MatrixRequest {
  /** For error messages. */
  readonly name: string;
  /** [N, K], a row for each output feature. */
  readonly matrix: Tensor;
  readonly format: BlockFormat;
  /** The weight of each column's squared error, before `columnFactors`. By default all are equal. */
  readonly importance?: LazyVector;
  readonly columnFactors?: LazyVector;
  readonly rowDivisors?: LazyVector;
}

/** MatMulNBits' inputs 1 to 3. All are computed when read. */
export interface QuantizedMatrix {
  /** uint8 [N, blocks, blockSize · bits / 8]. */
  readonly codes: Tensor;
  /** float16 [N, blocks]. */
  readonly scales: Tensor;
  /** uint8 [N, ⌈blocks / 2⌉], at 4 bits. */
  readonly zeroPoints?: Tensor;
}

/** The parameters of one matrix, as far as its rows have been fitted. */
interface MatrixFit extends BlockParameters {
  readonly request: MatrixRequest;
  readonly isRowFitted: Uint8Array;
  maxMagnitude: number;
}

/** The magnitudes that a matrix's largest weight may have, for float16 scales to give it 8 levels and stay finite. */
const [MIN_LARGEST_WEIGHT, MAX_LARGEST_WEIGHT] = [8 * MIN_SCALE, 2 ** 15];

/** Makes the chunks that are quantized at a time 1 MiB of float32, so that each pass finds them in the CPU's cache. */
const CHUNK_DIVISOR = 8;

/**
 * Quantizes the matrices of one model. Codes, scales and zero points are read separately but come from one fit, so
 * that of the matrix read last is kept: 5 bytes for each block of one matrix, however many matrices there are.
 */
export class Quantizer {
  #cachedFit: MatrixFit | undefined;
  /** Holds the chunk that is being quantized. It saves mapping new memory for each. */
  #scratch = new Float32Array();

  quantize(request: MatrixRequest): QuantizedMatrix {
    const { format } = request;
    const [height, width] = request.matrix.shape;
    const blockCount = countBlocks(request);
    const rowCost = CHUNK_DIVISOR * width;
    const codeShape = [height, blockCount, (format.blockSize * format.bits) / 8];
    const codes = createLazyRowTensor(
      "uint8",
      codeShape,
      rowCost,
      async (firstRow, rowCount) => (await this.#quantizeRows(request, firstRow, rowCount)).codes,
    );
    const scales = createLazyRowTensor(
      "float16",
      [height, blockCount],
      rowCost,
      async (firstRow, rowCount) => {
        const parameters = await this.#readParameters(request, firstRow, rowCount);
        return viewAsBytes(hostTensor("float16", [rowCount, blockCount], parameters.scales).data);
      },
    );
    if (format.bits === 8) return { codes, scales };
    const zeroPoints = createLazyRowTensor(
      "uint8",
      [height, Math.ceil(blockCount / 2)],
      rowCost,
      async (firstRow, rowCount) =>
        packZeroPoints((await this.#readParameters(request, firstRow, rowCount)).zeroPoints, blockCount),
    );
    return { codes, scales, zeroPoints };
  }

  async #readParameters(
    request: MatrixRequest,
    firstRow: number,
    rowCount: number,
  ): Promise<BlockParameters> {
    const fit = this.#getOrCreateFit(request);
    const isFitted = !fit.isRowFitted.subarray(firstRow, firstRow + rowCount).includes(0);
    return isFitted
      ? sliceParameters(fit, firstRow, rowCount)
      : this.#quantizeRows(request, firstRow, rowCount);
  }

  async #quantizeRows(
    request: MatrixRequest,
    firstRow: number,
    rowCount: number,
  ): Promise<BlockParameters & { codes: Uint8Array }> {
    const { matrix, format } = request;
    const [factors, divisors] = [await request.columnFactors?.(), await request.rowDivisors?.()];
    const importance = scaleImportance(request, await request.importance?.(), factors);
    const stored = await readHostRows(matrix, firstRow, rowCount);

    // Nothing below awaits, so concurrent reads can share the scratch array.
    const length = rowCount * matrix.shape[1];
    if (this.#scratch.length < length) this.#scratch = new Float32Array(length);
    const values = scaleRows(
      stored,
      importance.length,
      { factors, divisors: divisors?.subarray(firstRow) },
      this.#scratch.subarray(0, length),
    );
    const fit = this.#getOrCreateFit(request);
    const parameters = sliceParameters(fit, firstRow, rowCount);
    fit.maxMagnitude = Math.max(fit.maxMagnitude, fitBlocks(values, importance, format, parameters));
    fit.isRowFitted.fill(1, firstRow, firstRow + rowCount);
    checkMagnitude(fit);
    return { ...parameters, codes: packCodes(values, format, parameters) };
  }

  #getOrCreateFit(request: MatrixRequest): MatrixFit {
    if (this.#cachedFit?.request !== request) {
      const [height] = request.matrix.shape;
      this.#cachedFit = {
        request,
        scales: new Float32Array(height * countBlocks(request)),
        zeroPoints: new Uint8Array(height * countBlocks(request)),
        isRowFitted: new Uint8Array(height),
        maxMagnitude: 0,
      };
    }
    return this.#cachedFit;
  }
}

export async function readHostRows(matrix: Tensor, firstRow: number, rowCount: number): Promise<HostTensor> {
  return hostTensorFromBytes(
    matrix.dtype,
    [rowCount, matrix.shape[1]],
    await readRows(matrix, firstRow, rowCount),
  );
}

function sliceParameters(
  { request, scales, zeroPoints }: MatrixFit,
  firstRow: number,
  rowCount: number,
): BlockParameters {
  const [start, end] = [firstRow, firstRow + rowCount].map((row) => row * countBlocks(request));
  return { scales: scales.subarray(start, end), zeroPoints: zeroPoints.subarray(start, end) };
}

function countBlocks({ matrix, format }: MatrixRequest): number {
  return Math.ceil(matrix.shape[1] / format.blockSize);
}

function checkMagnitude({ request, maxMagnitude, isRowFitted }: MatrixFit): void {
  const isTooSmall = maxMagnitude > 0 && maxMagnitude < MIN_LARGEST_WEIGHT && !isRowFitted.includes(0);
  if (maxMagnitude <= MAX_LARGEST_WEIGHT && !isTooSmall) return;
  throw new RewriteError("weight-out-of-range", {
    problem: `The largest magnitude in "${request.name}" is ${maxMagnitude}; float16 scales need it to be from ${MIN_LARGEST_WEIGHT} to ${MAX_LARGEST_WEIGHT}.`,
    hint: "Use this model without quantizing it.",
  });
}

/** A column that is multiplied by f meets inputs that are divided by f, so its errors count 1 / f² as much. */
function scaleImportance(
  request: MatrixRequest,
  importance?: Float32Array,
  factors?: Float32Array,
): Float64Array {
  return new Float64Array(countBlocks(request) * request.format.blockSize).map(
    (_, column) => (importance?.[column] ?? 1) / (factors?.[column] ?? 1) ** 2,
  );
}

/** Rows as float32 with their factors applied, each padded with zeros to `paddedWidth`. `stored` is not modified. */
function scaleRows(
  stored: HostTensor,
  paddedWidth: number,
  { factors, divisors }: { factors?: Float32Array; divisors?: Float32Array },
  scratch: Float32Array<ArrayBuffer>,
): Float32Array {
  const [rowCount, width] = stored.shape;
  const rows = toFloat32(stored, scratch);
  if (width === paddedWidth && !factors && !divisors) return rows;
  const scaled = width === paddedWidth ? scratch : new Float32Array(rowCount * paddedWidth);
  const columnFactors = factors ?? new Float32Array(width).fill(1);
  for (let row = 0; row < rowCount; row++) {
    const source = rows.subarray(row * width, (row + 1) * width);
    scaleRow(source, columnFactors, 1 / (divisors?.[row] ?? 1), scaled.subarray(row * paddedWidth));
  }
  return scaled;
}

function scaleRow(
  row: Float32Array,
  columnFactors: Float32Array,
  rowFactor: number,
  target: Float32Array,
): void {
  for (let column = 0; column < row.length; column++)
    target[column] = row[column] * columnFactors[column] * rowFactor;
}
