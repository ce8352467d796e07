import {
  canEvaluate,
  elementCount,
  evaluateNode,
  type HostTensor,
  hostTensor,
  isStatic,
  type Node,
  type Value,
} from "@longspan/ir";
import { replaceNode } from "../engine/edit.js";
import { inferTypes, iterateSubgraphsFirst, tryOrUndefined } from "../engine/inference.js";
import { weightView } from "../weights/view.js";
import type { Pass } from "./pass.js";

/** The largest input or result of a fold: enough for a norm's weight, and far short of a projection's. */
const MAX_ELEMENTS = 2 ** 14;

/**
 * Infers types and shapes, and replaces each small value that is the same in every run by an initializer. That
 * includes what follows from fixed dimensions. Casts, Transposes and Reshapes of matrices stay, unread.
 */
export const foldConstants: Pass = {
  name: "fold-constants",
  async run({ graph }) {
    let count = 0;
    for (const node of iterateSubgraphsFirst(graph)) {
      inferTypes(node);
      if (node.inputs.length === 0 || node.outputs.some((output) => output.isGraphOutput)) continue;
      const results = getKnownElements(node) ?? (isFoldable(node) ? await tryEvaluateNode(node) : undefined);
      if (!results) continue;
      const owner = node.graph ?? graph;
      const constants = node.outputs.map((output, i) =>
        output.isUsed ? owner.addInitializer(output.name, results[i]) : undefined,
      );
      replaceNode(node, constants);
      count++;
    }
    return count;
  },
};

function getKnownElements({ outputs }: Node): HostTensor[] | undefined {
  const { dtype, shape, elements } = outputs[0];
  const isKnown = outputs.length === 1 && dtype && isStatic(shape) && isStatic(elements);
  return isKnown && elements.every(Number.isSafeInteger) ? [hostTensor(dtype, shape, elements)] : undefined;
}

function isSmall({ shape }: Value): boolean {
  return isStatic(shape) && elementCount(shape) <= MAX_ELEMENTS;
}

function isFoldable(node: Node): boolean {
  if (!node.inputs.every((input) => !input || (input.tensor && isSmall(input)))) return false;
  const nonUnitAxisCount = weightView(node.outputs[0])?.shape.filter((dim) => dim > 1).length ?? 0;
  return nonUnitAxisCount < 2 && node.outputs.every(isSmall) && canEvaluate(node);
}

async function tryEvaluateNode(node: Node): Promise<HostTensor[] | undefined> {
  const inputs = await Promise.all(node.inputs.map((input) => input?.tensor?.toHost()));
  return tryOrUndefined(() => evaluateNode(node, inputs));
}
