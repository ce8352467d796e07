import { readRotaryEmbedding } from "@longspan/ir";
import { rotaryEmbedding } from "@longspan/kernels-webgpu";
import type { Lowering } from "../plan/lowering.js";
import { getFloatStorage } from "../tensor/storage.js";
import { defineOnnxOperators } from "./define-operator.js";
import { checkPositions } from "./index-checks.js";

const POSITION_IDS = { ids: "per-token", offset: "start", table: undefined } as const;

const lowerRotaryEmbedding: Lowering = {
  lower(context) {
    const info = readRotaryEmbedding(context.node, context.inputs);
    const { batch, tokens, heads, headSize, layout, tableRowCount, interleaved } = info;
    const type = getFloatStorage(context.inputType("cos_cache").dtype);
    checkPositions(context, info.positions === "offset" ? tableRowCount - tokens + 1 : tableRowCount);
    const program = context.program(rotaryEmbedding, {
      batch,
      tokens,
      heads,
      headSize,
      layout,
      rotary: { channels: info.rotaryDim, positions: tableRowCount, interleaved, type },
      positionIds: POSITION_IDS[info.positions],
    });
    context.emit(program, {
      x: context.input("x"),
      cos: context.input("cos_cache", type),
      sin: context.input("sin_cache", type),
      positionIds: context.optionalInput("position_ids"),
      y: context.output(),
    });
  },
};

export const rotaryOperators = defineOnnxOperators({
  RotaryEmbedding: lowerRotaryEmbedding,
  MsRotaryEmbedding: lowerRotaryEmbedding,
});
