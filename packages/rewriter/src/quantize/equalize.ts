// x · Wᵀ = (x / f) · (W · f)ᵀ for any factor f of each channel. Where the producer of x can absorb 1 / f, important
// columns are enlarged before they are rounded, at no cost when the model runs.

import {
  createComputedSource,
  getByteLength,
  hostTensor,
  type Node,
  Tensor,
  toFloat32,
  type Value,
  viewAsBytes,
} from "@longspan/ir";
import { removeIfUnused } from "../engine/edit.js";
import { type WeightView, weightView } from "../weights/view.js";
import type { LazyVector } from "./matrix.js";
import { countInputChannels, type Projection, type ProjectionGroup } from "./projections.js";

/** A constant vector that multiplies the channels of a node's first output. */
export interface Gamma {
  readonly node: Node;
  readonly inputIndex: number;
  readonly view: WeightView;
}

const GAMMA_INPUTS = new Map([
  ["SimplifiedLayerNormalization", [1]],
  ["RMSNormalization", [1]],
  ["com.microsoft.SkipSimplifiedLayerNormalization", [2]],
  ["Mul", [0, 1]],
]);

/** Whether the group's input and matrices have no other reader, which would see the factors. */
export function canEqualize({ input, projections }: ProjectionGroup): boolean {
  const readerCount = projections.length + input.uses.filter(({ node }) => node.operator === "Shape").length;
  return !input.isGraphOutput && input.useCount === readerCount && projections.every(isUnshared);
}

/** The weight of the norm that computes the group's input. */
export function findGamma(group: ProjectionGroup): Gamma | undefined {
  const node = group.input.producer;
  if (!node || group.input.index !== 0) return undefined;
  for (const inputIndex of GAMMA_INPUTS.get(node.operator) ?? []) {
    const view = weightView(node.inputs[inputIndex]);
    if (view?.shape.length === 1 && view.shape[0] === countInputChannels(group))
      return { node, inputIndex, view };
  }
  return undefined;
}

/** The up projection of a gated MLP, if the group is its down projection. Its rows scale the channels. */
export function findUpProjection(
  group: ProjectionGroup,
  candidates: readonly Projection[],
): Projection | undefined {
  const mulNode = group.input.producer;
  if (mulNode?.operator !== "Mul") return undefined;
  return candidates.find((projection) => {
    const [output] = projection.nodes[0].outputs;
    const isOnlyFactor = mulNode.inputs.includes(output) && output.useCount === 1 && !output.isGraphOutput;
    return isOnlyFactor && isUnshared(projection) && projection.matrix.shape[0] === countInputChannels(group);
  });
}

/** Gives the node a new gamma, which is computed when it is read. */
export function divideGamma({ node, inputIndex, view }: Gamma, factors: LazyVector): void {
  const { dtype, shape } = view;
  const source = createComputedSource(getByteLength(dtype, shape), async (offset, length) => {
    const divisors = await factors();
    const values = toFloat32(await view.tensor.toHost()).map((value, index) => value / divisors[index]);
    return viewAsBytes(hostTensor(dtype, shape, values).data).subarray(offset, offset + length);
  });
  const original = node.input(inputIndex);
  node.setInput(
    inputIndex,
    node.graph?.addInitializer(`${original.name}_equalized`, new Tensor(dtype, shape, source)),
  );
  removeIfUnused([original]);
}

/** Whether one MatMul is the only reader of the stored matrix, which is not so for a tied embedding. */
function isUnshared({ nodes }: Projection): boolean {
  let value: Value | undefined = nodes[0].input(1);
  while (value?.useCount === 1) value = value.producer?.inputs[0];
  return nodes.length === 1 && value === undefined;
}
