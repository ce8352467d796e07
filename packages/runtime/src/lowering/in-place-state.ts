import { elementCount, hostTensor } from "@longspan/ir";
import type { LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { emitBroadcast } from "./views.js";

/**
 * The tensor that a kernel updates in place to make output 1: the engine's own state, or else a copy of `past_state`, or zeros if that is
 * omitted. Undefined if the state has no elements.
 */
export function emitInitialState(
  context: LoweringContext,
  shape: readonly number[],
): DeviceTensor | undefined {
  const type = { dtype: "float32", shape } as const;
  const state = context.outputs[1] ? context.updatedOutput(1, "past_state", "f32") : context.temporary(type);
  if (elementCount(shape) === 0) return undefined;
  const past = context.optionalInput("past_state") ?? context.constant(hostTensor("float32", [], [0]));
  return past.allocation === state.allocation ? state : emitBroadcast(context, "Identity", [past], state);
}
