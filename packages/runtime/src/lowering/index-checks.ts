import { type InputKey, ModelError } from "@longspan/ir";
import type { LoweringContext } from "../plan/lowering.js";

/** Rejects a run whose indices, tuples over axes of these sizes, are out of range. */
export function checkIndices(context: LoweringContext, key: InputKey, sizes: readonly number[]): void {
  const { node } = context;
  context.check(key, (indices) => {
    for (let i = 0; i < indices.length; i++) {
      const size = sizes[i % sizes.length];
      if (indices[i] < -size || indices[i] >= size) {
        const problem = `The index ${indices[i]} is outside an axis of size ${size}.`;
        throw new ModelError("invalid-input", { node, problem });
      }
    }
  });
}

/** Rejects position ids outside [0, limit), where the host has them. */
export function checkPositions(context: LoweringContext, limit: number): void {
  const { node } = context;
  context.check("position_ids", (ids) => {
    const invalidId = Array.from(ids).find((id) => id < 0 || id >= limit);
    if (invalidId === undefined) return;
    throw new ModelError("invalid-input", {
      node,
      problem: `position_ids holds ${invalidId}, but the rotary tables allow only 0 to ${limit - 1}.`,
    });
  });
}
