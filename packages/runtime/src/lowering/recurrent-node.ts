import { formatShape, isSameShape, ModelError, type Node, type Value } from "@longspan/ir";
import type { ColumnRange, Program } from "@longspan/kernels-webgpu";
import { FusedNode, type InputType, type LoweringContext } from "../plan/lowering.js";
import type { TensorType } from "../tensor/storage.js";
import { emitInitialState } from "./in-place-state.js";

/** The columns of `source` [batch, tokens, width] from `offset` on. */
export interface ColumnView {
  readonly source: Value;
  readonly offset: number;
}

/** A convolution or a linear attention with the nodes around it. Inputs have the names of the kernel's operands. */
export interface RecurrentFusion {
  /** Inputs [batch, tokens, width] that the kernel can read from the columns of a wider tensor. */
  readonly views: Readonly<Record<string, ColumnView | undefined>>;
  /** The other inputs [batch, tokens, width]. */
  readonly activations?: Readonly<Record<string, Value | undefined>>;
  /** The inputs that all tokens share. */
  readonly parameters: Readonly<Record<string, Value | undefined>>;
  readonly outputWidth: number;
  /** Without the batch. */
  readonly stateShape: readonly number[];
  createProgram(
    context: LoweringContext,
    sizes: { batchSize: number; tokenCount: number },
    columns: Readonly<Record<string, ColumnRange | undefined>>,
  ): Program;
}

/** Replaces `original`, and takes over its `past_state`. The outputs are y [batch, tokens, width] and the state. */
export class RecurrentNode extends FusedNode {
  override readonly batchInputs: readonly string[];
  /** The first column of each input in `RecurrentFusion.views`. */
  readonly columnOffsets = new Map<string, number>();
  readonly #fusion: RecurrentFusion;
  readonly #operandNames: readonly string[];

  constructor(original: Node, fusion: RecurrentFusion) {
    const name = original.outputs[0].name;
    super(original.opType, { name: original.name, outputs: [name, `${name}.present_state`] });
    this.#fusion = fusion;
    const batched = { ...fusion.activations };
    for (const [operand, view] of Object.entries(fusion.views)) {
      batched[operand] = view?.source;
      if (view) this.columnOffsets.set(operand, view.offset);
    }
    const operands = { ...batched, ...fusion.parameters };
    this.batchInputs = Object.keys(batched).filter((operand) => batched[operand]);
    this.#operandNames = Object.keys(operands);
    this.customSchema = { inputs: [...this.#operandNames, "past_state"] };
    for (const operand of this.#operandNames) this.setInput(operand, operands[operand]);
    this.setInput("past_state", original.optionalInput("past_state"));
  }

  infer(inputs: readonly (InputType | undefined)[]): TensorType[] {
    const getType = (name: string): InputType | undefined => inputs[this.getInputIndex(name)];
    const { dtype, shape } = getType(this.batchInputs[0]) as InputType;
    const [batchSize, tokenCount] = shape;
    const stateShape = [batchSize, ...this.#fusion.stateShape];
    for (const name of [...this.batchInputs, "past_state"]) {
      const actual = getType(name)?.shape;
      const expected = name === "past_state" ? stateShape : [batchSize, tokenCount, actual?.[2] ?? null];
      if (actual && !isSameShape(actual, expected)) {
        const problem = `The shape of ${name} must be ${formatShape(expected)}, but is ${formatShape(actual)}.`;
        throw new ModelError("invalid-shape", { node: this, problem });
      }
    }
    return [
      { dtype: this.outputs[0].dtype ?? dtype, shape: [batchSize, tokenCount, this.#fusion.outputWidth] },
      { dtype: this.outputs[1].dtype ?? dtype, shape: stateShape },
    ];
  }

  lower(context: LoweringContext): void {
    const state = emitInitialState(context, context.outputType(1).shape);
    const y = context.output();
    const [batchSize, tokenCount] = y.shape;
    if (tokenCount === 0) return;
    const columns = Object.fromEntries(
      [...this.columnOffsets].map(([name, offset]) => [
        name,
        { offset, rowStride: context.inputType(name).shape[2] },
      ]),
    );
    const operands = Object.fromEntries(
      this.#operandNames.map((name) => [name, context.optionalInput(name)]),
    );
    context.emit(this.#fusion.createProgram(context, { batchSize, tokenCount }, columns), {
      ...operands,
      state,
      y,
    });
  }
}
