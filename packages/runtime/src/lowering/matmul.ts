import { broadcastShapes, elementCount, isFloat } from "@longspan/ir";
import { batchedMatmul } from "@longspan/kernels-webgpu";
import type { Lowering } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { defineOnnxOperators } from "./define-operator.js";
import { emitBroadcast } from "./views.js";

/** The matmul of two activations. One with a constant matrix has become a `LinearNode` by now. */
const matMul: Lowering = {
  lower(context) {
    const [left, right] = [context.input("a"), context.input("b")];
    if (!isFloat(left.dtype)) context.unsupported(`MatMul of ${left.dtype}`);
    const a = { ...left, shape: left.shape.length === 1 ? [1, ...left.shape] : left.shape };
    const b = { ...right, shape: right.shape.length === 1 ? [...right.shape, 1] : right.shape };
    const [rows, depth] = a.shape.slice(-2);
    const [, columns] = b.shape.slice(-2);
    const y = context.output();
    const batchSize = elementCount(y.shape) / (rows * columns);
    if (elementCount(b.shape) === depth * columns) {
      return context.emit(batchedMatmul({ batch: 1, rows: batchSize * rows, depth, columns }), { a, b, y });
    }

    const batchShape = broadcastShapes([a.shape.slice(0, -2), b.shape.slice(0, -2)]);
    const broadcastBatch = (matrices: DeviceTensor): DeviceTensor => {
      const shape = [...batchShape, ...matrices.shape.slice(-2)];
      if (elementCount(shape) === elementCount(matrices.shape)) return matrices;
      return emitBroadcast(context, "Identity", [matrices], context.temporary({ dtype: y.dtype, shape }));
    };
    context.emit(batchedMatmul({ batch: batchSize, rows, depth, columns }), {
      a: broadcastBatch(a),
      b: broadcastBatch(b),
      y,
    });
  },
};

export const matmulOperators = defineOnnxOperators({ MatMul: matMul });
