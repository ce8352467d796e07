// Block quantization: w ≈ (q − zeroPoint) · scale, with one float16 scale for each block of values.

export type QuantizationBits = 4 | 8;

/** 4-bit blocks store a zero point each. 8-bit blocks are symmetric: their zero point is 128. */
export interface BlockFormat {
  readonly bits: QuantizationBits;
  readonly blockSize: number;
}

export interface BlockParameters {
  readonly scales: Float32Array;
  /** One in each byte. */
  readonly zeroPoints: Uint8Array;
}

/** The smallest normal float16. WGSL lets a device flush smaller ones to zero, which would erase their blocks. */
export const MIN_SCALE = 2 ** -14;

/**
 * The steps into which a 4-bit block's range is divided. The codes span 15, so the extremes are clipped a little.
 * On SmolLM2-135M-Instruct, keeping the best of 14 such roundings lowers the MLPs' error by only 4%.
 */
const STEP_COUNT = 15.3;

const rangeWords = new Int32Array(2);
/** The largest positive value of the latest block, and the magnitude of its most negative one. */
const range = new Float32Array(rangeWords.buffer);

/** Fills `range`. Floats of one sign order as their bits do, which needs no branch, and puts NaN above all others. */
function measureRange(words: Int32Array, start: number, end: number): void {
  let positive = 0;
  let negative = 0;
  for (let i = start; i < end; i++) {
    const word = words[i];
    const signMask = word >> 31;
    // Each `| 0` removes an overflow check, which together halves the time.
    const positiveExcess = (positive - (word & ~signMask)) | 0;
    const negativeExcess = (negative - (word & signMask & 0x7fffffff)) | 0;
    positive = (positive - (positiveExcess & (positiveExcess >> 31))) | 0;
    negative = (negative - (negativeExcess & (negativeExcess >> 31))) | 0;
  }
  rangeWords[0] = positive;
  rangeWords[1] = negative;
}

/** The integer in 0…maxCode nearest to `value`, without a branch. `maxCode` is 2ⁿ − 1. */
function roundToCode(value: number, maxCode: number): number {
  const code = (value + 0.5) | 0;
  return ((code & ~(code >> 31)) | ((maxCode - code) >> 31)) & maxCode;
}

/**
 * Rounds a block over its range, then refits the scale to Σm·w·q / Σm·q², which minimizes the weighted error
 * Σm·(w − scale·q)². Here q excludes the zero point.
 */
function fitFourBitBlock(
  values: Float32Array,
  importance: Float64Array,
  { scales, zeroPoints }: BlockParameters,
  block: number,
  blockSize: number,
): void {
  const start = block * blockSize;
  const firstColumn = start % importance.length;
  const inverse = Math.min(STEP_COUNT / (range[0] + range[1]), 1 / MIN_SCALE);
  const zeroPoint = roundToCode(7.5 - ((range[0] - range[1]) / 2) * inverse, 15);
  let productSum = 0;
  let squareSum = 0;
  for (let i = 0; i < blockSize; i++) {
    const value = values[start + i];
    const level = (roundToCode(value * inverse + zeroPoint, 15) - zeroPoint) | 0;
    const weightedLevel = importance[firstColumn + i] * level;
    productSum += weightedLevel * value;
    squareSum += weightedLevel * level;
  }
  scales[block] = squareSum > 0 ? Math.max(productSum / squareSum, MIN_SCALE) : MIN_SCALE;
  zeroPoints[block] = zeroPoint;
}

/** The codes reach −128 but not 128, so the scale takes the sign that maps the largest magnitude to −128. */
function fitEightBitBlock({ scales, zeroPoints }: BlockParameters, block: number): void {
  const magnitude = Math.max(range[0] / 128, range[1] / 128, MIN_SCALE);
  scales[block] = range[0] > range[1] ? -magnitude : magnitude;
  zeroPoints[block] = 128;
}

/**
 * Fills `parameters` for rows of complete blocks. `importance` weights each column's error. The scales are rounded to
 * float16's 10 fraction bits, so that the codes can be the nearest for what is stored.
 *
 * @returns The largest magnitude in `values`, or NaN if they hold one.
 */
export function fitBlocks(
  values: Float32Array,
  importance: Float64Array,
  { bits, blockSize }: BlockFormat,
  parameters: BlockParameters,
): number {
  const words = new Int32Array(values.buffer, values.byteOffset, values.length);
  const scaleWords = new Int32Array(
    parameters.scales.buffer,
    parameters.scales.byteOffset,
    parameters.scales.length,
  );
  let maxMagnitude = 0;
  for (let block = 0; block < parameters.scales.length; block++) {
    measureRange(words, block * blockSize, (block + 1) * blockSize);
    maxMagnitude = Math.max(maxMagnitude, range[0], range[1]);
    if (bits === 4) fitFourBitBlock(values, importance, parameters, block, blockSize);
    else fitEightBitBlock(parameters, block);
    scaleWords[block] = (scaleWords[block] + 0x1000) & ~0x1fff;
  }
  return maxMagnitude;
}

/** The nearest codes for the given parameters, packed from the low bits of each byte up. */
export function packCodes(
  values: Float32Array,
  { bits, blockSize }: BlockFormat,
  { scales, zeroPoints }: BlockParameters,
): Uint8Array {
  const packed = new Uint8Array((values.length * bits) / 8);
  for (let block = 0; block < scales.length; block++) {
    const inverse = 1 / scales[block];
    const zeroPoint = zeroPoints[block];
    for (let i = block * blockSize; i < (block + 1) * blockSize; i += 2) {
      const even = values[i] * inverse + zeroPoint;
      const odd = values[i + 1] * inverse + zeroPoint;
      if (bits === 4) {
        packed[i >> 1] = roundToCode(even, 15) | (roundToCode(odd, 15) << 4);
      } else {
        packed[i] = roundToCode(even, 255);
        packed[i + 1] = roundToCode(odd, 255);
      }
    }
  }
  return packed;
}

/** 4-bit zero points, two in a byte, with each row padded to whole bytes. */
export function packZeroPoints(zeroPoints: Uint8Array, blocksPerRow: number): Uint8Array {
  const rowCount = zeroPoints.length / blocksPerRow;
  const rowBytes = Math.ceil(blocksPerRow / 2);
  const packed = new Uint8Array(rowCount * rowBytes);
  for (let row = 0; row < rowCount; row++) {
    for (let block = 0; block < blocksPerRow; block++) {
      packed[row * rowBytes + (block >> 1)] |= zeroPoints[row * blocksPerRow + block] << (4 * (block & 1));
    }
  }
  return packed;
}
