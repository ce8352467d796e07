import { type DataType, elementCount, type Node } from "@longspan/ir";
import { gatherRows } from "@longspan/kernels-webgpu";
import { FusedNode, type InputType, type LoweringContext } from "../plan/lowering.js";
import type { TensorType } from "../tensor/storage.js";
import type { EmbeddingTable } from "../weights/matrix.js";
import { checkIndices } from "./index-checks.js";
import { emitMap, getContiguousView } from "./views.js";

/** Rows of a constant matrix, read in the layout of `LinearNode`, so that a tied weight is stored once. */
export class EmbeddingNode extends FusedNode {
  /** GatherBlockQuantized gives zeros for an index out of range; for Gather that is an error. */
  readonly #checksIndices: boolean;

  constructor(
    gather: Node,
    readonly table: EmbeddingTable,
  ) {
    const [output] = gather.outputs;
    super("Embedding", { name: gather.name, inputs: [gather.input(1)], outputs: [output.name] });
    this.outputs[0].dtype = output.dtype ?? gather.inputs[2]?.dtype;
    this.#checksIndices = gather.operator === "Gather";
  }

  infer([indices]: readonly (InputType | undefined)[]): TensorType[] {
    const shape = [...this.table.outer, ...(indices as InputType).shape, ...this.table.inner];
    return [{ dtype: this.outputs[0].dtype as DataType, shape }];
  }

  lower(context: LoweringContext): void {
    const { matrix } = this.table;
    if (this.#checksIndices) checkIndices(context, 0, [matrix.rows]);
    const { layout, operands } = context.weights.getOrCreatePacked({ matrices: [matrix] });
    const indices = context.input(0);
    const [outer, count, inner] = [this.table.outer, indices.shape, this.table.inner].map(elementCount);
    const y = context.output();
    const rows = outer === 1 ? y : context.temporary(y);
    context.emit(context.program(gatherRows, { weight: layout, count }), { ...operands, indices, y: rows });
    if (rows === y) return;
    const shape = [outer, count, inner];
    const transposed = { tensor: rows, strides: [inner, matrix.columns, 1] };
    emitMap(context, "Identity", shape, [transposed], getContiguousView({ ...y, shape }));
  }
}
