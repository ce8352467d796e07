import { ModelError } from "../errors.js";
import type { Graph } from "../graph/graph.js";
import { Model } from "../graph/model.js";
import type { Node } from "../graph/node.js";
import type { Dim, Shape, Value } from "../graph/value.js";
import { getElements, type Inputs, type TensorInfo } from "../infer/context.js";
import { canInfer, inferNode } from "../infer/infer-node.js";
import { SMALL_TENSOR_BYTES } from "../limits.js";
import { simplifyDim } from "../shape/dim.js";
import { inferElements, isTracked } from "./elements.js";

/**
 * Sorts the nodes, then fills in `dtype`, `shape` and `elements` of every value, subgraphs included, in one pass.
 * What cannot be inferred, such as the outputs of an unknown operator, stays as declared. Throws for an invalid node.
 */
export function inferShapes(target: Model | Graph): void {
  const graph = target instanceof Model ? target.graph : target;
  graph.sort();
  inferGraph(graph);
}

/** One step of `inferShapes`: updates a node's outputs from its input Values. */
export function inferOutputs(node: Node): void {
  for (const output of node.outputs) output.elements = undefined;
  if (!canInfer(node)) return;
  const inputs = node.inputs.map((input) => input && getTensorInfo(input));
  const outputs = inferIfSupported(node, inputs);
  if (!outputs) return;
  const elements = tryInferElements(node, inputs, outputs);
  for (const [index, value] of node.outputs.entries()) {
    value.dtype = outputs[index].dtype ?? value.dtype;
    value.shape = refineShape(outputs[index].shape, value.shape?.map(normalizeDeclaredDim));
    if (elements[index]?.some((element) => element !== null)) value.elements = elements[index];
  }
}

/** What is known of a value, with the data of a small constant. */
export function getTensorInfo(value: Value): TensorInfo {
  const { tensor, dtype, shape, elements } = value;
  if (!tensor) return { dtype, shape, elements };
  return (
    (tensor.byteLength <= SMALL_TENSOR_BYTES && tensor.host) || { dtype: tensor.dtype, shape: tensor.shape }
  );
}

function inferGraph(graph: Graph): void {
  for (const input of graph.inputs) input.shape = input.shape?.map(normalizeDeclaredDim);
  for (const value of graph.initializers)
    value.elements = isTracked(value) ? getElements(getTensorInfo(value)) : undefined;
  for (const node of graph) {
    for (const subgraph of node.subgraphs) inferGraph(subgraph);
    inferOutputs(node);
  }
}

function inferIfSupported(node: Node, inputs: Inputs): TensorInfo[] | undefined {
  try {
    return inferNode(node, inputs);
  } catch (error) {
    if (error instanceof ModelError && error.code === "unsupported-feature") return undefined;
    throw error;
  }
}

/** A bad index or a division by zero is an error only if the node runs, and its branch may never run. */
function tryInferElements(node: Node, inputs: Inputs, outputs: TensorInfo[]): (readonly Dim[] | undefined)[] {
  try {
    return inferElements(node, inputs, outputs);
  } catch (error) {
    if (error instanceof ModelError) return [];
    throw error;
  }
}

/** Declared sizes only fill gaps: exporters can leave stale ones. */
function refineShape(inferred: Shape | undefined, declared: Shape | undefined): Shape | undefined {
  if (!inferred || inferred.length !== declared?.length) return inferred ?? declared;
  return inferred.map((dim, axis) => dim ?? declared[axis]);
}

/** Older Optimum exports call the total length `past_sequence_length + 1`, whatever the number of new tokens. */
function normalizeDeclaredDim(dim: Dim): Dim {
  return dim === "past_sequence_length + 1" ? "past_sequence_length + sequence_length" : simplifyDim(dim);
}
