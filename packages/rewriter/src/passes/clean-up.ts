import type { Model } from "@longspan/ir";
import { mergeCommonSubexpressions } from "./common-subexpressions.js";
import { removeDeadCode } from "./dead-code.js";
import { mergeDuplicateConstants } from "./duplicate-initializers.js";
import { foldConstants } from "./fold-constants.js";
import { removeIdentities } from "./identities.js";
import { inlineConstantBranches, inlineFunctions } from "./inline.js";
import { liftConstants } from "./lift-constants.js";
import { addCounts, runPasses } from "./pass.js";
import { removeSequences } from "./sequences.js";
import { simplifyShapes } from "./simplify-shapes.js";

const ITERATED_PASSES = [
  liftConstants,
  removeDeadCode,
  foldConstants,
  inlineConstantBranches,
  removeSequences,
  removeIdentities,
  simplifyShapes,
  mergeDuplicateConstants,
  mergeCommonSubexpressions,
];

/** Real exports converge in three rounds. The limit keeps the time linear for any graph. */
const MAX_ROUNDS = 8;

/**
 * Sorts the graph, inlines its functions, and repeats the canonicalization passes until they change nothing. Afterwards
 * every value has the type and shape that can be inferred. Inputs and outputs keep their names.
 *
 * @returns The changes made, by pass.
 */
export async function cleanUp(model: Model): Promise<Record<string, number>> {
  model.graph.sort();
  for (const { body } of model.functions) body.sort();
  const counts = await runPasses(model, [inlineFunctions]);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const changes = await runPasses(model, ITERATED_PASSES);
    if (Object.keys(changes).length === 0) break;
    addCounts(counts, changes);
  }
  return counts;
}
