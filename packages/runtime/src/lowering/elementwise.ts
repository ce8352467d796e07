import { hostTensor } from "@longspan/ir";
import type { Operation } from "@longspan/kernels-webgpu";
import type { Lowering, LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { createMapLowering, getProvidedInputs } from "./basic.js";
import { defineOnnxOperators } from "./define-operator.js";
import { emitBroadcast, emitMap, getContiguousView } from "./views.js";

/** Starts from input 0, and combines it with each operand in turn. */
function emitChain(
  context: LoweringContext,
  steps: readonly (readonly [Operation, ...DeviceTensor[]])[],
): void {
  if (steps.length === 0) context.forward();
  steps.reduce((left, [operation, ...right], index) => {
    const result = index === steps.length - 1 ? context.output() : context.temporary(context.outputType());
    return emitBroadcast(context, operation, [left, ...right], result);
  }, context.input(0));
}

function createVariadicLowering(operation: Operation): Lowering {
  return {
    lower(context) {
      const [, ...others] = getProvidedInputs(context);
      emitChain(
        context,
        others.map((other) => [operation, other]),
      );
    },
  };
}

/** `final`, after the steps for whichever optional inputs are there. */
function createChainLowering(steps: Record<string, Operation>, ...final: Operation[]): Lowering {
  return {
    lower(context) {
      const providedSteps = Object.entries(steps).flatMap(([name, operation]) => {
        const operand = context.optionalInput(name);
        return operand ? [[operation, operand] as const] : [];
      });
      emitChain(context, [...providedSteps, ...final.map((operation) => [operation] as const)]);
    },
  };
}

const quickGelu: Lowering = {
  lower(context) {
    const alpha = context.constant(hostTensor("float32", [], [context.node.float("alpha", 1.702)]));
    emitChain(context, [["QuickGelu", alpha]]);
  },
};

const trilu: Lowering = {
  needsValues: ["k"],
  lower(context) {
    const x = context.input(0);
    const [k] = context.optionalInputType("k")?.elements ?? [0];
    // Kept where column − row − k is at least 0 (upper) or at most 0 (lower).
    const sign = context.node.int("upper", 1) ? 1 : -1;
    const strides = [...x.shape.slice(2).fill(0), -sign, sign];
    const distance = { strides, offset: -sign * Math.max(-(2 ** 30), Math.min(2 ** 30, k)) };
    emitMap(context, "Trilu", x.shape, [distance, getContiguousView(x)], getContiguousView(context.output()));
  },
};

const range: Lowering = {
  needsValues: ["start", "limit", "delta"],
  lower(context) {
    const y = context.output();
    const [start, step] = ["start", "delta"].map((name) => ({ tensor: context.input(name), strides: [0] }));
    emitMap(context, "Range", y.shape, [{ strides: [1] }, start, step], getContiguousView(y));
  },
};

export const elementwiseOperators = defineOnnxOperators({
  Mod: createMapLowering(({ node }) => (node.int("fmod", 0) ? "Fmod" : "Mod")),
  Gelu: createMapLowering(({ node }) =>
    node.string("approximate", "none") === "tanh" ? "FastGelu" : "Gelu",
  ),
  MsGelu: createMapLowering(() => "Gelu"),
  BiasGelu: createChainLowering({ bias: "Add" }, "Gelu"),
  FastGelu: createChainLowering({ bias: "Add" }, "FastGelu"),
  QuickGelu: quickGelu,
  Clip: createChainLowering({ min: "Max", max: "Min" }),
  Min: createVariadicLowering("Min"),
  Max: createVariadicLowering("Max"),
  Sum: createVariadicLowering("Add"),
  Trilu: trilu,
  Range: range,
});
