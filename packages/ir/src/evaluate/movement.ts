/* These copy bits, so they are exact for every type. */

import { ModelError } from "../errors.js";
import type { Node } from "../graph/node.js";
import type { ConcreteInfo } from "../infer/context.js";
import { splitSizes, transposePerm } from "../infer/movement.js";
import { sliceRanges } from "../infer/slice.js";
import type { OpName } from "../schema/op-table.js";
import { computeStrides, normalizeAxis } from "../shape/layout.js";
import { viewAsBytes } from "../tensor/byte-source.js";
import { elementCount, getArrayType, isFloat } from "../tensor/data-type.js";
import { type HostTensor, hostTensor, viewAsNumbers } from "../tensor/host-tensor.js";
import type { Tensor } from "../tensor/tensor.js";
import {
  add,
  computeExactly,
  type Evaluation,
  type Evaluator,
  maximum,
  minimum,
  multiply,
} from "./evaluator.js";
import { computeBroadcastOffsets, computeStridedOffsets, splitShapeAtAxis } from "./offsets.js";

type Words = Uint8Array | Uint16Array | Uint32Array;

function createZeros({ dtype, shape }: ConcreteInfo): HostTensor {
  return { dtype, shape, data: new (getArrayType(dtype))(elementCount(shape)) };
}

/** The elements as unsigned words, and how many words each takes. */
function viewAsWords({ data }: HostTensor): [Words, number] {
  if (data.BYTES_PER_ELEMENT === 1) return [viewAsBytes(data), 1];
  if (data.BYTES_PER_ELEMENT === 2) return [new Uint16Array(data.buffer, data.byteOffset, data.length), 1];
  return [new Uint32Array(data.buffer, data.byteOffset, data.byteLength / 4), data.BYTES_PER_ELEMENT / 4];
}

/** Copies `runLength` consecutive elements from each offset of `source`. */
function gatherRuns(
  output: ConcreteInfo,
  source: HostTensor,
  offsets: Uint32Array,
  runLength = 1,
): HostTensor {
  const result = createZeros(output);
  const [[from, width], [to]] = [viewAsWords(source), viewAsWords(result)];
  const length = runLength * width;
  for (let i = 0; i < offsets.length; i++) {
    for (let k = 0, start = offsets[i] * width; k < length; k++) to[i * length + k] = from[start + k];
  }
  return result;
}

/** Overwrites elements of a fresh `result` with those of `source` at `getSourceOffset(index)`; −1 keeps the element. */
function overwriteElements(
  result: HostTensor,
  source: HostTensor,
  getSourceOffset: (index: number) => number,
): HostTensor {
  const [[from, width], [to]] = [viewAsWords(source), viewAsWords(result)];
  for (let i = 0; i < result.data.length; i++) {
    const offset = getSourceOffset(i);
    if (offset >= 0) for (let k = 0; k < width; k++) to[i * width + k] = from[offset * width + k];
  }
  return result;
}

function broadcastTensor(output: ConcreteInfo, source: HostTensor): HostTensor {
  return gatherRuns(output, source, computeBroadcastOffsets(source.shape, output.shape));
}

function normalizeIndex(node: Node, index: number, size: number): number {
  if (index < -size || index >= size)
    throw new ModelError("invalid-input", {
      node,
      problem: `Index ${index} is out of range for an axis of size ${size}.`,
    });
  return index < 0 ? index + size : index;
}

/** The offset of each index tuple of GatherND or ScatterND, and the number of elements that it selects. */
function computeTupleOffsets({ node, inputs: [data, indices] }: Evaluation): {
  offsets: Uint32Array;
  runLength: number;
} {
  const batchDims = node.int("batch_dims", 0);
  const depth = indices.shape[indices.shape.length - 1];
  const [values, strides] = [viewAsNumbers(indices), computeStrides(data.shape)];
  const perBatch = elementCount(indices.shape.slice(batchDims, -1));
  const offsets = new Uint32Array(elementCount(indices.shape.slice(0, -1))).map((_, tuple) => {
    let offset = batchDims > 0 ? Math.floor(tuple / perBatch) * strides[batchDims - 1] : 0;
    for (let k = 0, axis = batchDims; k < depth; k++, axis++) {
      offset += normalizeIndex(node, values[tuple * depth + k], data.shape[axis]) * strides[axis];
    }
    return offset;
  });
  return { offsets, runLength: elementCount(data.shape.slice(batchDims + depth)) };
}

function requireHostTensor(node: Node, tensor: Tensor | undefined): HostTensor {
  if (tensor?.host) return tensor.host;
  throw new ModelError("unsupported-feature", { node, problem: "The node's tensor is not in memory." });
}

const evaluateView: Evaluator = ({ inputs, output }) => ({ ...inputs[0], shape: output.shape });
const evaluateFromElements: Evaluator = ({ output }) =>
  hostTensor("int64", output.shape, output.elements as number[]);
const SCATTER_REDUCTIONS: Record<string, typeof add> = {
  none: (_, update) => update,
  add: add,
  mean: add,
  mul: multiply,
  max: maximum,
  min: minimum,
};

export const MOVEMENT_EVALUATORS = {
  Flatten: evaluateView,
  Identity: evaluateView,
  Reshape: evaluateView,
  Squeeze: evaluateView,
  Unsqueeze: evaluateView,
  Shape: evaluateFromElements,
  Size: evaluateFromElements,
  Constant: ({ node }) => requireHostTensor(node, node.constantTensor),
  ConstantOfShape: ({ node, output }) =>
    node.attributes.has("value")
      ? broadcastTensor(output, { ...requireHostTensor(node, node.tensor("value")), shape: [] })
      : createZeros(output),
  Expand: ({ inputs, output }) => broadcastTensor(output, inputs[0]),
  Concat({ node, inputs, output }) {
    const result = createZeros(output);
    const axis = normalizeAxis(node.int("axis"), output.shape.length);
    const [{ outer }, bytes] = [splitShapeAtAxis(output.shape, axis), viewAsBytes(result.data)];
    const segments = inputs.map(({ data }) => viewAsBytes(data)).filter((segment) => segment.length > 0);
    for (let row = 0, position = 0; position < bytes.length; row++) {
      for (const segment of segments) {
        const length = segment.length / outer;
        bytes.set(segment.subarray(row * length, (row + 1) * length), position);
        position += length;
      }
    }
    return result;
  },
  Gather({ node, inputs: [data, indices], output }) {
    const { outer, size, inner } = splitShapeAtAxis(
      data.shape,
      normalizeAxis(node.int("axis", 0), data.shape.length),
    );
    const rows = Uint32Array.from(viewAsNumbers(indices), (index) => normalizeIndex(node, index, size));
    const offsets = new Uint32Array(outer * rows.length).map(
      (_, i) => (Math.floor(i / rows.length) * size + rows[i % rows.length]) * inner,
    );
    return gatherRuns(output, data, offsets, inner);
  },
  GatherElements({ node, inputs: [data, indices], output }) {
    const axis = normalizeAxis(node.int("axis", 0), data.shape.length);
    const [values, strides] = [viewAsNumbers(indices), computeStrides(data.shape)];
    const offsets = computeStridedOffsets(output.shape, strides.with(axis, 0)).map(
      (offset, i) => offset + normalizeIndex(node, values[i], data.shape[axis]) * strides[axis],
    );
    return gatherRuns(output, data, offsets);
  },
  GatherND(evaluation) {
    const { offsets, runLength } = computeTupleOffsets(evaluation);
    return gatherRuns(evaluation.output, evaluation.inputs[0], offsets, runLength);
  },
  ScatterND(evaluation) {
    const { node, inputs, output } = evaluation;
    const { offsets, runLength } = computeTupleOffsets(evaluation);
    const reduction = node.string("reduction", "none");
    const combine = SCATTER_REDUCTIONS[reduction];
    const combined = computeExactly(output, [inputs[0], inputs[2]], (result, data, updates) => {
      for (let i = 0; i < data.length; i++) result[i] = data[i];
      for (let i = 0; i < updates.length; i++) {
        const target = offsets[Math.floor(i / runLength)] + (i % runLength);
        result[target] = combine(result[target], updates[i]);
      }
    });
    if (reduction !== "mean") return combined;
    const counts = new Float64Array(combined.data.length).fill(1);
    for (const offset of offsets) for (let i = 0; i < runLength; i++) counts[offset + i]++;
    return computeExactly(
      output,
      [combined, hostTensor("int64", output.shape, counts)],
      (result, sums, n) => {
        // The mean of integers rounds down.
        const getRemainder = (i: number): number => ((sums[i] % n[i]) + n[i]) % n[i];
        for (let i = 0; i < n.length; i++)
          result[i] = (isFloat(output.dtype) ? sums[i] : sums[i] - getRemainder(i)) / n[i];
      },
    );
  },
  Slice({ node, inputs, output }) {
    const [ranges, strides] = [sliceRanges(node, inputs), computeStrides(inputs[0].shape)];
    const base = ranges.reduce((offset, { start }, axis) => offset + start * strides[axis], 0);
    const steps = ranges.map(({ step }, axis) => step * strides[axis]);
    return gatherRuns(output, inputs[0], computeStridedOffsets(output.shape, steps, base));
  },
  Split({ node, inputs, outputs }) {
    const [{ axis }, strides] = [splitSizes(node, inputs), computeStrides(inputs[0].shape)];
    let start = 0;
    return outputs.map((output) => {
      const offsets = computeStridedOffsets(output.shape, strides, start * strides[axis]);
      start += output.shape[axis];
      return gatherRuns(output, inputs[0], offsets);
    });
  },
  Tile({ inputs: [x, repeats], output }) {
    const counts = viewAsNumbers(repeats);
    const pairedShape = x.shape.flatMap((dim, axis) => [counts[axis], dim]);
    return gatherRuns(
      output,
      x,
      computeStridedOffsets(
        pairedShape,
        computeStrides(x.shape).flatMap((stride) => [0, stride]),
      ),
    );
  },
  Transpose({ node, inputs, output }) {
    const strides = computeStrides(inputs[0].shape);
    return gatherRuns(
      output,
      inputs[0],
      computeStridedOffsets(
        output.shape,
        transposePerm(node, inputs).map((axis) => strides[axis]),
      ),
    );
  },
  Trilu({ node, inputs: [x, k], output }) {
    const [rows, columnCount] = x.shape.slice(-2);
    const [diagonal, side] = [k ? viewAsNumbers(k)[0] : 0, node.int("upper", 1) ? 1 : -1];
    const isKept = (i: number): boolean =>
      side * ((i % columnCount) - (Math.floor(i / columnCount) % rows) - diagonal) >= 0;
    return overwriteElements(createZeros(output), x, (i) => (isKept(i) ? i : -1));
  },
  Where({ inputs: [condition, a, b], output }) {
    const [conditionOffsets, aOffsets] = [condition, a].map(({ shape }) =>
      computeBroadcastOffsets(shape, output.shape),
    );
    return overwriteElements(broadcastTensor(output, b), a, (i) =>
      condition.data[conditionOffsets[i]] ? aOffsets[i] : -1,
    );
  },
} satisfies Partial<Record<OpName, Evaluator>>;
