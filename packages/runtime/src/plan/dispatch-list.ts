import type { BoundProgram, Call, Dispatch, Kernels } from "@longspan/kernels-webgpu";

/** The buffers that belong to one sequence of a batch. */
export interface SequenceBuffers {
  /** Identifies these buffers for as long as they live. */
  readonly key: string;
  readonly buffers: readonly GPUBuffer[];
}

/** A call whose buffers are all known, with its index in the plan. */
export interface PlanCall extends Call {
  readonly operands: Readonly<Record<string, Required<GPUBufferBinding>>>;
  readonly stepIndex: number;
}

/** The calls that use the buffers of one sequence of the batch. */
interface SequenceCalls {
  readonly calls: PlanCall[];
  /** For the buffers that `calls` name, their indices in `SequenceBuffers.buffers`. */
  readonly bufferIndices: ReadonlyMap<GPUBuffer, number>;
  /** By `SequenceBuffers.key`. */
  readonly bound: Map<string, BoundProgram>;
}

/**
 * A plan's dispatches. Those that use no sequence's buffers are bound once. The others are bound once for each
 * sequence, so a new sequence whose buffers have the same sizes costs a few bind groups per layer and no planning.
 */
export class DispatchList {
  readonly #kernels: Kernels;
  readonly #sharedCalls: PlanCall[] = [];
  readonly #sequences: readonly SequenceCalls[];
  readonly #shared: BoundProgram;
  #latest: { keys: readonly string[]; dispatches: readonly Dispatch[] } | undefined;

  /** `calls` name the buffers of `sequences`, and none names those of two. */
  constructor(kernels: Kernels, calls: readonly PlanCall[], sequences: readonly SequenceBuffers[]) {
    this.#kernels = kernels;
    this.#sequences = sequences.map(({ buffers }) => ({
      calls: [],
      bufferIndices: new Map(buffers.map((buffer, index) => [buffer, index])),
      bound: new Map(),
    }));
    const owners = new Map(
      sequences.flatMap(({ buffers }, index) => buffers.map((buffer) => [buffer, this.#sequences[index]])),
    );
    for (const call of calls) {
      const operand = Object.values(call.operands).find(({ buffer }) => owners.has(buffer));
      ((operand && owners.get(operand.buffer)?.calls) ?? this.#sharedCalls).push(call);
    }
    this.#shared = kernels.bindAll(this.#sharedCalls);
  }

  /** The dispatches for these sequences, in order. It creates bind groups only for a sequence that is new to it. */
  bindSequences(sequences: readonly SequenceBuffers[]): readonly Dispatch[] {
    const latest = this.#latest;
    if (latest?.keys.every((key, index) => key === sequences[index].key)) return latest.dispatches;

    const byStep: Dispatch[][] = [];
    const addDispatches = (calls: readonly PlanCall[], { dispatches }: BoundProgram): void => {
      for (const dispatch of dispatches) {
        const { stepIndex } = calls[dispatch.callIndex];
        byStep[stepIndex] ??= [];
        byStep[stepIndex].push(dispatch);
      }
    };
    addDispatches(this.#sharedCalls, this.#shared);
    this.#sequences.forEach((entry, index) => {
      addDispatches(entry.calls, this.#bindSequence(entry, sequences[index]));
    });
    this.#latest = { keys: sequences.map(({ key }) => key), dispatches: byStep.flat() };
    return this.#latest.dispatches;
  }

  /** Frees the bindings to a sequence's buffers. */
  unbindSequence(key: string): void {
    if (this.#latest?.keys.includes(key)) this.#latest = undefined;
    for (const { bound } of this.#sequences) {
      bound.get(key)?.dispose();
      bound.delete(key);
    }
  }

  dispose(): void {
    this.#shared.dispose();
    for (const { bound } of this.#sequences) for (const program of bound.values()) program.dispose();
  }

  #bindSequence({ calls, bufferIndices, bound }: SequenceCalls, sequence: SequenceBuffers): BoundProgram {
    const replaceBuffers = (call: PlanCall): Call => {
      const operands = { ...call.operands };
      for (const [name, binding] of Object.entries(operands)) {
        const index = bufferIndices.get(binding.buffer);
        if (index !== undefined) operands[name] = { ...binding, buffer: sequence.buffers[index] };
      }
      return { program: call.program, operands };
    };
    const program = bound.get(sequence.key) ?? this.#kernels.bindAll(calls.map(replaceBuffers));
    bound.set(sequence.key, program);
    return program;
  }
}
