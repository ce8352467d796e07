// What `optimize` loads on demand: its passes, and the built-in fusions in the order in which it applies them.
import type { Model } from "@longspan/ir";
import { withDecoderContract } from "./decoder-contract.js";
import type { Rule } from "./engine/rule.js";
import { fuseErfGelu, fuseSilu, fuseTanhGelu } from "./fusions/activations.js";
import { halveDoubledTables } from "./fusions/doubled-tables.js";
import { fuseGqa } from "./fusions/gqa.js";
import {
  cancelReshapes,
  mergeSlicesToSplit,
  mergeTransposes,
  removeNormTransposes,
  unstackTranspose,
} from "./fusions/layout.js";
import { convertMultiHeadToGqa, convertRepeatedMultiHeadToGqa } from "./fusions/multi-head.js";
import { fuseRmsNorm, fuseSkipLayerNorm, fuseSkipRmsNorm, renameRmsNorm } from "./fusions/norms.js";
import { packQkvWeights, packSlicedQkv } from "./fusions/packed-qkv.js";
import { createRotationRules } from "./fusions/rotary.js";
import type { RotaryOptions } from "./fusions/rotary-caches.js";
import { fusePartialRotary, removeRotaryTransposes } from "./fusions/rotary-embedding.js";
import { findPositionInputs, removePositionInputs, rotateInsideGqa } from "./fusions/rotary-in-gqa.js";
import { fuseAttention } from "./fusions/sdpa.js";
import { widenSquareMasks } from "./fusions/square-mask.js";
import type { Pass } from "./passes/pass.js";

export { applyRules } from "./engine/apply.js";
export { cleanUp } from "./passes/clean-up.js";
export { mergeDuplicateWeights } from "./passes/duplicate-initializers.js";
export { foldWeightTransposes } from "./passes/fold-transposes.js";

const LOCAL_RULES = [fuseRmsNorm, renameRmsNorm, fuseSilu, fuseErfGelu, fuseTanhGelu, unstackTranspose];
const ATTENTION_RULES = [
  fuseGqa,
  convertMultiHeadToGqa,
  convertRepeatedMultiHeadToGqa,
  fuseSkipRmsNorm,
  fuseSkipLayerNorm,
];
const LAYOUT_RULES = [mergeTransposes, cancelReshapes, removeNormTransposes, removeRotaryTransposes];
/** These decline wherever a graph has ordinary Reshapes, Transposes or Slices, so their declines are not reported. */
export const UNREPORTED_RULES = [cancelReshapes.name, unstackTranspose.name, mergeSlicesToSplit.name];

/** Runs passes and applies rules, recording what each did. */
export interface StageRunner {
  run(...passes: Pass[]): Promise<void>;
  apply(...rules: Rule[]): void;
}

export async function fuseDecoder(
  model: Model,
  rotary: RotaryOptions,
  { run, apply }: StageRunner,
): Promise<void> {
  await withDecoderContract(model, async () => {
    await run(halveDoubledTables, widenSquareMasks);
    apply(...LOCAL_RULES, ...createRotationRules(rotary), fusePartialRotary);
    apply(...ATTENTION_RULES);
    apply(fuseAttention, ...LAYOUT_RULES);
    const positions = findPositionInputs(model.graph.inputs);
    apply(rotateInsideGqa);
    await run(removePositionInputs(positions));
  });
}

export function getProjectionRules({ repackWeights }: { repackWeights: boolean }): Rule[] {
  return [packSlicedQkv, ...(repackWeights ? [packQkvWeights] : []), mergeSlicesToSplit];
}
