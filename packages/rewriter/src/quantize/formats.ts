import { elementCount, type Model } from "@longspan/ir";
import { weightView } from "../weights/view.js";
import type { BlockFormat, QuantizationBits } from "./blocks.js";
import { BLOCK_SIZE, countInputChannels, type ProjectionGroup } from "./projections.js";

/** The last MLP is widened only if it holds at most this fraction of the weights, which keeps the cost under 6%. */
const MAX_WIDENED_FRACTION = 1 / 16;

/**
 * One format for each group, so that a runtime can stack its projections into one matmul. In a 4-bit model,
 * the output head and the MLP before it take 8 bits: no later layer averages their errors out. On
 * SmolLM2-135M-Instruct, those two at 4 bits add 0.08 and 0.02 to the KL divergence.
 */
export function chooseFormats(
  model: Model,
  groups: readonly ProjectionGroup[],
  bits: QuantizationBits,
): BlockFormat[] {
  const widened = bits === 4 ? findSensitiveGroups(model, groups) : [];
  return groups.map((group) => {
    if (!widened.includes(group)) return { bits, blockSize: BLOCK_SIZE };
    const isDivisible = countInputChannels(group) % (2 * BLOCK_SIZE) === 0;
    return { bits: 8, blockSize: isDivisible ? 2 * BLOCK_SIZE : BLOCK_SIZE };
  });
}

function findSensitiveGroups(model: Model, groups: readonly ProjectionGroup[]): ProjectionGroup[] {
  const head = groups.at(-1);
  if (!head || !isOutputHead(model, head)) return [];
  const lastMlp = groups.slice(-3, -1); // Gate and up, then down.
  return countWeights(lastMlp) <= MAX_WIDENED_FRACTION * countWeights(groups) ? [...lastMlp, head] : [head];
}

/** The head has an output for each row of the embedding table. */
function isOutputHead({ graph }: Model, { projections: [{ matrix }] }: ProjectionGroup): boolean {
  return [...graph.allNodes()].some(
    (node) => node.operator === "Gather" && weightView(node.inputs[0])?.shape[0] === matrix.shape[0],
  );
}

function countWeights(groups: readonly ProjectionGroup[]): number {
  const projections = groups.flatMap((group) => group.projections);
  return projections.reduce((sum, { matrix }) => sum + elementCount(matrix.shape), 0);
}
