import { computeStrides, ModelError, type Value } from "@longspan/ir";
import { ceilDiv } from "@longspan/kernels-webgpu";
import type { StateTensor } from "@longspan/rewriter";
import { emitMap, getContiguousView } from "../lowering/views.js";
import { FusedNode, type InputType, type LoweringContext } from "../plan/lowering.js";
import { getWordStorage, type TensorType } from "../tensor/storage.js";
import { replaceWithFilledSlice } from "./attention-state.js";
import type { DecoderGraph } from "./decoder-graph.js";

/**
 * Keeps a cache that the graph itself grows, as an unfused decoder does with Concat: each step copies the past out of
 * the state and the present's new rows into it. That is slower than an update in place, but rewinds the same way.
 */
export function addGrowingState(
  decoder: DecoderGraph,
  { past, shape, positionAxis: axis }: StateTensor,
  present: Value,
  getTokensPerRow: (axis: number) => number,
): void {
  const { dtype } = past;
  if (!dtype || axis === undefined) {
    throw new ModelError("unsupported-feature", {
      problem: `The input "${past.name}" is [${shape}]. Excluding the batch axis, a cache must have one dynamic axis; recurrent state must have none, and the shape of its present.`,
    });
  }
  const tokensPerRow = getTokensPerRow(axis);
  const state = decoder.addState({
    kind: "full",
    dtype,
    storage: getWordStorage(dtype),
    positionAxis: axis,
    shape: (capacity) => shape.with(0, 1).with(axis, ceilDiv(capacity, tokensPerRow)) as number[],
  });
  replaceWithFilledSlice(decoder, past, state, axis, tokensPerRow);
  const rowCounts = [
    decoder.getLengthInput("pastLength", { tokensPerRow }),
    decoder.getLengthInput("total", { tokensPerRow }),
  ];
  const store = decoder.graph.append(new StoreRowsNode(state, present, rowCounts, axis));
  decoder.updates.push(store.outputs[0]);
  decoder.isReplayable = false;
}

/** Copies a present's rows from the past length on into the state. */
class StoreRowsNode extends FusedNode {
  override readonly needsValues = [2, 3];

  constructor(
    state: Value,
    present: Value,
    pastAndTotal: readonly Value[],
    readonly axis: number,
  ) {
    super("StoreRows", { inputs: [state, present, ...pastAndTotal], outputs: [`${state.name}.stored`] });
  }

  infer([state]: readonly (InputType | undefined)[]): TensorType[] {
    return [state as TensorType];
  }

  lower(context: LoweringContext): void {
    const { axis } = this;
    const present = getContiguousView(context.input(1));
    const state = context.updatedOutput(0, 0, present.tensor.storage);
    const [past] = context.inputType(2).elements ?? [];
    const [total] = context.inputType(3).elements ?? [];
    if (present.tensor.shape[axis] !== total)
      context.unsupported("a cache that does not grow with each token");
    const newRowCount = total - past;
    if (newRowCount === 0) return;
    const strides = computeStrides(state.shape);
    const source = { ...present, offset: past * present.strides[axis] };
    const target = { tensor: state, strides, offset: past * strides[axis] };
    emitMap(context, "Identity", present.tensor.shape.with(axis, newRowCount), [source], target);
  }
}
