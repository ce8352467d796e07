import { replaceNode } from "../engine/edit.js";
import type { Pass } from "./pass.js";

/** From this version on, an initializer need not be an input. */
const FREE_INITIALIZERS_IR_VERSION = 4;

/** Turns Constant nodes into initializers, other than those that are a graph's outputs. */
export const liftConstants: Pass = {
  name: "lift-constants",
  run(model) {
    model.irVersion = Math.max(model.irVersion, FREE_INITIALIZERS_IR_VERSION);
    let count = 0;
    for (const node of model.graph.allNodes()) {
      const tensor = node.constantTensor;
      const [output] = node.outputs;
      if (!tensor || !output.isUsed || output.isGraphOutput) continue;
      replaceNode(node, [node.graph?.addInitializer(output.name, tensor)]);
      count++;
    }
    return count;
  },
};
