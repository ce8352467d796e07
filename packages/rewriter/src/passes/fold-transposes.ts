import { getBitWidth } from "@longspan/ir";
import { replaceNode } from "../engine/edit.js";
import { transposeMatrix } from "../weights/lazy.js";
import { weightView } from "../weights/view.js";
import type { Pass } from "./pass.js";

/**
 * Stores a weight transposed where the graph transposes it, computed when it is read. One that is also used as it
 * is, such as a tied embedding, keeps its Transpose and so stays stored once.
 */
export const foldWeightTransposes: Pass = {
  name: "fold-weight-transposes",
  run({ graph }) {
    let count = 0;
    for (const node of graph) {
      const [weight, output] = [node.inputs[0], node.outputs[0]];
      if (node.operator !== "Transpose" || !weight?.tensor || weight.useCount > 1 || output.isGraphOutput)
        continue;
      if (!weightView(output)?.transposed || ![16, 32].includes(getBitWidth(weight.tensor.dtype))) continue;
      replaceNode(node, [graph.addInitializer(`${weight.name}_transposed`, transposeMatrix(weight.tensor))]);
      count++;
    }
    return count;
  },
};
