import { LINEAR_ATTENTION, type Node } from "@longspan/ir";
import { type LinearAttentionOptions, linearAttention } from "@longspan/kernels-webgpu";
import { defineOperator } from "./define-operator.js";
import { emitInitialState } from "./in-place-state.js";

/**
 * The kernel options and the state's shape, without the sizes that change between plans. `getWidth` gives the last
 * dimension of an input. As in ONNX Runtime, a `decay` or `beta` that `update_rule` does not use has no effect.
 */
export function readLinearAttention(
  node: Node,
  getWidth: (input: string) => number,
): { options: Omit<LinearAttentionOptions, "batchSize" | "tokenCount">; stateShape: number[] } {
  const rule = node.string("update_rule", "gated_delta");
  const [queryHeadCount, valueHeadCount] = [node.int("q_num_heads"), node.int("kv_num_heads")];
  const keyHeadSize = getWidth("query") / queryHeadCount;
  const valueHeadSize = getWidth("value") / valueHeadCount;
  const isPerHead = (input: string): boolean => getWidth(input) === valueHeadCount;
  return {
    options: {
      queryHeadCount,
      keyHeadCount: getWidth("key") / keyHeadSize,
      valueHeadCount,
      keyHeadSize,
      valueHeadSize,
      scale: node.float("scale", 0) || keyHeadSize ** -0.5,
      ...(rule.startsWith("gated") && { decay: isPerHead("decay") ? "head" : "channel" }),
      ...(rule.endsWith("delta") && { beta: isPerHead("beta") ? "head" : "shared" }),
    },
    stateShape: [valueHeadCount, keyHeadSize, valueHeadSize],
  };
}

export const linearAttentionOperator = defineOperator({
  ...LINEAR_ATTENTION,
  batchInputs: ["query", "key", "value", "decay", "beta"],
  lower(context) {
    const { options, stateShape } = readLinearAttention(
      context.node,
      (name) => context.inputType(name).shape[2],
    );
    const [batchSize, tokenCount] = context.inputType("query").shape;
    const state = emitInitialState(context, [batchSize, ...stateShape]);
    const y = context.output();
    if (tokenCount === 0) return;
    context.emit(context.program(linearAttention, { ...options, batchSize, tokenCount }), {
      query: context.input("query"),
      key: context.input("key"),
      value: context.input("value"),
      decay: options.decay && context.input("decay"),
      beta: options.beta && context.input("beta"),
      state,
      y,
    });
  },
});
