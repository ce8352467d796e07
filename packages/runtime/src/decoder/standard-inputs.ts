import { type DataType, type HostTensor, hostTensor, type Value } from "@longspan/ir";
import type { DecoderGraph, SequenceLengths } from "./decoder-graph.js";

/** A graph's names for its inputs and outputs, as in `genai_config.json`. */
export type DecoderNames = Readonly<Partial<Record<string, string>>>;

interface StandardInput {
  /** Its shape, or a shape that is computed from it, changes with every step. */
  dependsOnLength?: boolean;
  getValue(batchLengths: readonly SequenceLengths[], dtype: DataType, rank: number): HostTensor;
}

function createScalarGetter(
  getNumber: (sequenceLengths: SequenceLengths) => number,
): StandardInput["getValue"] {
  return ([sequenceLengths], dtype, rank) =>
    hostTensor(dtype, new Array(rank).fill(1), [getNumber(sequenceLengths)]);
}

const STANDARD_INPUTS: Record<string, StandardInput> = {
  position_ids: {
    getValue(batchLengths, dtype) {
      const positions = batchLengths.map(({ pastLength, tokenCount }) =>
        Array.from({ length: tokenCount }, (_, index) => pastLength + index),
      );
      return hostTensor(dtype, [positions.length, positions[0].length], positions.flat());
    },
  },
  attention_mask: {
    dependsOnLength: true,
    getValue: ([{ pastLength, tokenCount }], dtype) =>
      hostTensor(dtype, [1, pastLength + tokenCount], new Uint8Array(pastLength + tokenCount).fill(1)),
  },
  past_sequence_length: {
    dependsOnLength: true,
    getValue: createScalarGetter(({ pastLength }) => pastLength),
  },
  total_sequence_length: {
    dependsOnLength: true,
    getValue: createScalarGetter(({ pastLength, tokenCount }) => pastLength + tokenCount),
  },
  seqlens_k: {
    dependsOnLength: true,
    getValue: createScalarGetter(({ pastLength, tokenCount }) => pastLength + tokenCount - 1),
  },
  use_cache_branch: { getValue: createScalarGetter(() => 1) },
  num_logits_to_keep: { getValue: createScalarGetter(({ logitRowCount }) => logitRowCount) },
};

/** Makes the engine feed `input`, if it is one that decoders commonly take. */
export function bindStandardInput(decoder: DecoderGraph, input: Value, names: DecoderNames): boolean {
  const [, standard] =
    Object.entries(STANDARD_INPUTS).find(([role]) => (names[role] ?? role) === input.name) ?? [];
  if (!standard) return false;
  decoder.addFeed(input, (batchLengths) =>
    standard.getValue(batchLengths, input.dtype ?? "int64", input.shape?.length ?? 0),
  );
  if (standard.dependsOnLength) decoder.isReplayable = false;
  return true;
}
