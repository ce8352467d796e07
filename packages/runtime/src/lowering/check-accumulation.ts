import type { DataType } from "@longspan/ir";
import type { LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { emitBroadcast, emitTemporary } from "./views.js";

/**
 * Makes the run fail if `accumulate`, which sums or multiplies int64 `inputs`, may overflow 32 bits. It is repeated
 * in f32 on their magnitudes, with 1% added for rounding, and a checked cast takes the result back to int64.
 */
export function checkAccumulation(
  context: LoweringContext,
  inputs: readonly DeviceTensor[],
  accumulate: (...inputs: DeviceTensor[]) => DeviceTensor,
): void {
  if (inputs[0].dtype !== "int64") return;
  const cast = (x: DeviceTensor, dtype: DataType): DeviceTensor =>
    emitBroadcast(context, "Identity", [x], context.temporary({ ...x, dtype }));
  const bound = accumulate(...inputs.map((x) => emitTemporary(context, "Abs", cast(x, "float32"))));
  cast(emitTemporary(context, "Mul", bound, 1.01), "int64");
}
