import { GraphBuilder, ModelError, sliceSource, Tensor, type Value } from "@longspan/ir";
import { replaceValues, weightView } from "@longspan/rewriter";

/** Replaces a table with an If between its short rows, before `offset`, and its long rows. */
export function splitRotaryTable(table: Value, offset: number, isLong: Value): void {
  const view = weightView(table);
  const graph = isLong.graph;
  if (!view || view.transposed || view.shape[0] <= offset || !graph) {
    const problem = `The rotary table "${table.name}" must be a constant with more than longRopeOffset (${offset}) rows.`;
    throw new ModelError("invalid-model", { problem });
  }
  const { tensor } = view;
  const [rowCount, width] = view.shape;
  const rowBytes = tensor.byteLength / rowCount;
  const builder = new GraphBuilder(graph, { before: graph.nodes[0] });
  const createBranch = (startRow: number, count: number): GraphBuilder["graph"] => {
    const source = sliceSource(tensor.source, startRow * rowBytes, count * rowBytes);
    const branchRows = builder.constant(new Tensor(tensor.dtype, [count, width], source));
    return builder.subgraph("table", ({ op }) => [op.Cast(branchRows, { to: view.dtype })]);
  };
  const branches = {
    then_branch: createBranch(offset, rowCount - offset),
    else_branch: createBranch(0, offset),
  };
  replaceValues([table], builder.op.If(isLong, branches));
}
