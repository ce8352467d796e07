import { reduceAxes } from "../infer/reduction.js";
import type { OpName } from "../schema/op-table.js";
import { broadcastShapes, normalizeAxis } from "../shape/layout.js";
import { elementCount, isFloat } from "../tensor/data-type.js";
import { hostTensor, viewAsNumbers } from "../tensor/host-tensor.js";
import {
  add,
  computeExactly,
  computeInFloat64,
  type Evaluation,
  type Evaluator,
  maximum,
  minimum,
  multiply,
} from "./evaluator.js";
import { computeBroadcastOffsets, splitShapeAtAxis } from "./offsets.js";

/** The output offset of each input element. */
function computeOutputOffsets({ node, inputs }: Evaluation): Uint32Array {
  const axes = reduceAxes(node, inputs);
  const { shape } = inputs[0];
  return computeBroadcastOffsets(
    shape.map((dim, axis) => (axes.includes(axis) ? 1 : dim)),
    shape,
  );
}

function createReductionEvaluator(combine: typeof add, identity: number): Evaluator {
  return (evaluation) => {
    const { inputs, output } = evaluation;
    const count = elementCount(output.shape);
    if (inputs[0].data.length === 0) {
      const bound = 2 ** (8 * inputs[0].data.BYTES_PER_ELEMENT - (output.dtype.startsWith("int") ? 1 : 0));
      const minValue = output.dtype.startsWith("int") ? -bound : 0;
      const value = isFloat(output.dtype) ? identity : Math.min(Math.max(identity, minValue), bound - 1);
      return hostTensor(output.dtype, output.shape, new Float64Array(count).fill(value));
    }
    const targets = computeOutputOffsets(evaluation);
    return computeExactly(output, [inputs[0]], (result, x) => {
      const isStarted = new Uint8Array(count);
      for (let i = 0; i < x.length; i++) {
        const target = targets[i];
        result[target] = isStarted[target] ? combine(result[target], x[i]) : x[i];
        isStarted[target] = 1;
      }
    });
  };
}

/** The offsets of the elements of each 1-D slice along `axis`. The array is reused. */
function* iterateAxisSlices(shape: readonly number[], axis: number): Generator<Uint32Array> {
  if (elementCount(shape) === 0) return;
  const { outer, size, inner } = splitShapeAtAxis(shape, normalizeAxis(axis, shape.length));
  const offsets = new Uint32Array(size);
  for (let row = 0; row < outer * inner; row++) {
    const start = Math.floor(row / inner) * size * inner + (row % inner);
    for (let i = 0; i < size; i++) offsets[i] = start + i * inner;
    yield offsets;
  }
}

export const REDUCTION_EVALUATORS = {
  ReduceMax: createReductionEvaluator(maximum, -Infinity),
  ReduceMin: createReductionEvaluator(minimum, Infinity),
  ReduceProd: createReductionEvaluator(multiply, 1),
  ReduceSum: createReductionEvaluator(add, 0),
  ReduceMean(evaluation) {
    const targets = computeOutputOffsets(evaluation);
    return computeInFloat64(evaluation.output, [evaluation.inputs[0]], (result, x) => {
      for (let i = 0; i < x.length; i++) result[targets[i]] += x[i];
      for (let i = 0; i < result.length; i++) result[i] /= x.length / result.length;
    });
  },
  ArgMax: ({ node, inputs, output }) =>
    computeExactly(output, inputs, (result, x) => {
      const prefersLast = node.int("select_last_index", 0) !== 0;
      let row = 0;
      for (const offsets of iterateAxisSlices(inputs[0].shape, node.int("axis", 0))) {
        let best = 0;
        for (let i = 1; i < offsets.length; i++) {
          if (x[offsets[i]] > x[offsets[best]] || (prefersLast && x[offsets[i]] === x[offsets[best]]))
            best = i;
        }
        result[row++] = best;
      }
    }),
  CumSum: ({ node, inputs: [x, axis], output }) =>
    computeExactly(output, [x], (result, values) => {
      const [lag, isReversed] = [node.int("exclusive", 0) ? 1 : 0, node.int("reverse", 0) !== 0];
      for (const offsets of iterateAxisSlices(x.shape, viewAsNumbers(axis)[0])) {
        if (isReversed) offsets.reverse();
        for (let i = lag; i < offsets.length; i++) {
          result[offsets[i]] = i > 0 ? result[offsets[i - 1]] + values[offsets[i - lag]] : values[offsets[0]];
        }
      }
    }),
  Softmax: ({ node, inputs, output }) =>
    computeInFloat64(output, inputs, (result, x) => {
      for (const offsets of iterateAxisSlices(output.shape, node.int("axis", -1))) {
        let [max, total] = [-Infinity, 0];
        for (const i of offsets) max = Math.max(max, x[i]);
        for (const i of offsets) result[i] = Math.exp(x[i] - max);
        for (const i of offsets) total += result[i];
        for (const i of offsets) result[i] /= total;
      }
    }),
  MatMul({ inputs, output }) {
    const [left, right] = inputs.map(({ shape }) => shape);
    const [rowCount, depth] = [left.at(-2) ?? 1, left[left.length - 1]];
    const columnCount = right.length > 1 ? right[right.length - 1] : 1;
    const batches = [left.slice(0, -2), right.slice(0, -2)];
    const [leftOffsets, rightOffsets] = batches.map((shape) =>
      computeBroadcastOffsets(shape, broadcastShapes(batches)),
    );
    return computeExactly(output, inputs, (result, a, b) => {
      for (let row = 0; row < leftOffsets.length * rowCount; row++) {
        const batch = Math.floor(row / rowCount);
        for (let k = 0; k < depth; k++) {
          const factor = a[(leftOffsets[batch] * rowCount + (row % rowCount)) * depth + k];
          const start = (rightOffsets[batch] * depth + k) * columnCount;
          for (let column = 0; column < columnCount; column++)
            result[row * columnCount + column] += factor * b[start + column];
        }
      }
    });
  },
} satisfies Partial<Record<OpName, Evaluator>>;
