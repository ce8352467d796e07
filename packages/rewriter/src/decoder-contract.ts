// Exporters give each dynamic size a separate name, or none. Attention can only be analyzed in terms of a
// decoder's contract: one batch size B, S new tokens, one past length P, and a padding mask of width P + S.
// The fused operators check the same when they run.

import {
  addDims,
  type Dim,
  type Graph,
  isSameDim,
  isSameShape,
  type Model,
  type Shape,
  type Value,
} from "@longspan/ir";
import { inferAllTypes } from "./engine/inference.js";
import { cleanUp } from "./passes/clean-up.js";
import { findStateSpecs, isAppendedTo } from "./state-specs.js";

interface DecoderInputs {
  tokens: Value;
  caches: Value[];
  positions: Value[];
  masks: Value[];
}

/** A cache that the graph crops is shorter than the others. */
function isCropped({ consumers }: Value): boolean {
  return consumers.some(
    ({ operator, outputs: [present] }) => operator === "Concat" && !present.isGraphOutput,
  );
}

/** Classifies the inputs by use and shape, and by name where those are ambiguous. */
function findDecoderInputs(graph: Graph): DecoderInputs | undefined {
  const specs = findStateSpecs(graph);
  const getPasts = (selectedSpecs: typeof specs): Value[] =>
    selectedSpecs.flatMap(({ tensors }) => tensors.map(({ past }) => past));
  const caches = getPasts(specs).filter((past) => past.shape?.length === 4 && isAppendedTo(past));
  // Without a cache to give the past length, a state of fixed shape may be a cache that the graph writes by index.
  const recurrent = caches.length > 0 ? getPasts(specs.filter(({ kind }) => kind === "recurrent")) : [];
  const inputs = graph.inputs.filter((input) => !caches.includes(input) && !recurrent.includes(input));
  const perToken = inputs.filter(({ shape, dtype }) => shape?.length === 2 && !dtype?.includes("float"));
  const isGatherIndex = ({ uses, name }: Value): boolean =>
    !name.includes("position") &&
    uses.some(({ node, index }) => index === 1 && node.opType.startsWith("Gather"));
  const tokens = perToken.find(isGatherIndex) ?? inputs.find(({ shape }) => shape?.length === 3);
  const hasUnknownCache = inputs.some(({ shape, name }) => shape?.length === 4 && !name.includes("mask"));
  if (!tokens || hasUnknownCache) return undefined;
  const isMask = ({ name, shape }: Value): boolean =>
    name.includes("mask") || !(name.includes("position") || isSameDim(shape?.[1], tokens.shape?.[1]));
  const others = perToken.filter((input) => input !== tokens);
  return {
    tokens,
    caches,
    positions: others.filter((input) => !isMask(input)),
    masks: others.filter(isMask),
  };
}

/** Assigns `dims` to the dynamic axes of `inputs`. Returns whether any shape changed. */
function assignDims(inputs: readonly Value[], dims: readonly (Dim | undefined)[]): boolean {
  let isChanged = false;
  for (const input of inputs) {
    const shape = input.shape?.map((dim, axis) => (typeof dim === "number" ? dim : (dims[axis] ?? dim)));
    isChanged ||= !isSameShape(shape, input.shape);
    input.shape = shape;
  }
  return isChanged;
}

async function applyContract(
  model: Model,
  { tokens, caches, positions, masks }: DecoderInputs,
): Promise<void> {
  const batch = tokens.shape?.[0] ?? "batch_size";
  const length = tokens.shape?.[1] ?? "sequence_length";
  const past = caches.length === 0 ? 0 : (caches[0].shape?.[2] ?? "past_sequence_length");
  const changes = [
    assignDims([tokens, ...positions], [batch, length]),
    assignDims(caches, [batch, undefined, caches.some(isCropped) ? undefined : past]),
  ];
  // `cleanUp` bakes the sizes into the graph, so it runs only on a graph with a KV cache, and before the mask is sized.
  if (changes.includes(true) && caches.length > 0) await cleanUp(model);
  if ([...changes, assignDims(masks, [batch, addDims(past, length)])].includes(true)) inferAllTypes(model);
}

/** Runs `action` under the contract. Afterwards the shapes are again those that follow from the inputs as declared. */
export async function withDecoderContract(model: Model, action: () => Promise<void>): Promise<void> {
  const { graph } = model;
  const inputs = findDecoderInputs(graph);
  if (!inputs) return action();
  const listValues = (): Value[] => [
    ...graph.inputs,
    ...[...graph.allNodes()].flatMap((node) => node.outputs),
  ];
  const declared = new Map<Value, Shape | undefined>(listValues().map((value) => [value, value.shape]));
  try {
    await applyContract(model, inputs);
    await action();
  } finally {
    for (const value of listValues()) value.shape = declared.get(value);
    inferAllTypes(model);
  }
}
