// GroupQueryAttention rotates its query and key itself, at the positions P, P + 1, … that follow its cache.

import { isSameDim, type Node, type Value } from "@longspan/ir";
import { type Decline, decline } from "../engine/decline.js";
import { removeIfUnused } from "../engine/edit.js";
import { absentOr, anyInput, anything } from "../engine/pattern.js";
import { rule } from "../engine/rule.js";
import { capture, getConstantScalar } from "../engine/variables.js";
import type { Pass } from "../passes/pass.js";
import { PRESERVED_ATTRIBUTES, rebuildGqa } from "./packed-qkv.js";
import { embeddingVariables, matchRotaryEmbedding } from "./rotary-embedding.js";

const GQA = "com.microsoft.GroupQueryAttention";
const ROTARY = "com.microsoft.RotaryEmbedding";

function getSoleConsumer(value: Value | undefined): Node | undefined {
  return value?.useCount === 1 && !value.isGraphOutput ? value.consumers[0] : undefined;
}

/** The sum in `ReduceMax(positions) + 1 > threshold`, if the maximum has no other use. */
function findLengthFromPositions(maximum: Node): Value | undefined {
  const sum = maximum.operator === "ReduceMax" ? getSoleConsumer(maximum.outputs[0]) : undefined;
  const isLength =
    sum?.operator === "Add" && getConstantScalar(sum.input(1)) === 1 && sum.outputs[0].shape?.length === 0;
  return isLength && sum.outputs[0].consumers.every(({ operator }) => operator === "Greater")
    ? sum.outputs[0]
    : undefined;
}

/** ONNX Runtime's conditions for rotating inside the operator. */
function checkRotation(rotary: Node | undefined, gqa: Node): Decline | undefined {
  const headCount = gqa.int(gqa.input("query") === rotary?.outputs[0] ? "num_heads" : "kv_num_heads");
  const headSize = Number(rotary?.input("x").shape?.[2]) / headCount;
  const rotaryDim = 2 * Number(rotary?.input("cos_cache").shape?.[1]);
  if (headSize % 16 !== 0 || rotaryDim % 16 !== 0) {
    return decline`the head size, ${headSize}, and the rotated channels, ${rotaryDim}, must be multiples of 16`;
  }
  const isPartial = rotaryDim !== headSize;
  const hasSameHeadCount = (rotary?.int("num_heads", 0) || (isPartial ? 0 : headCount)) === headCount;
  return hasSameHeadCount && [0, rotaryDim].includes(rotary?.int("rotary_embedding_dim", 0) ?? 0)
    ? undefined
    : decline`${rotary} has another head count or rotary dimension than ${gqa}`;
}

/**
 * The position input can be dropped only if no layer still reads it. Otherwise the layers that derive positions
 * from the cache length would silently ignore what the caller passes.
 */
function checkDroppable(positionIds: Value): Decline | undefined {
  if (positionIds.isGraphOutput) return decline`${positionIds} is also an output`;
  for (const reader of positionIds.consumers) {
    if (findLengthFromPositions(reader)) continue;
    const gqa = reader.operator === ROTARY ? getSoleConsumer(reader.outputs[0]) : undefined;
    const isPlain = gqa?.operator === GQA && !gqa.inputs.slice(gqa.getInputIndex("cos_cache")).some(Boolean);
    if (
      !isPlain ||
      !["query", "key"].every((name) => gqa.optionalInput(name)?.producer?.operator === ROTARY)
    ) {
      return decline`${positionIds} is also read by ${reader}, so it has to stay an input`;
    }
    const failure = checkRotation(reader, gqa);
    if (failure) return failure;
  }
  return undefined;
}

export const rotateInsideGqa = rule("rotary-in-attention", {
  variables: {
    ...embeddingVariables,
    query: capture.value,
    key: capture.value,
    past: capture.optional(capture.value),
  },
  match(op, v) {
    const [query, key] = [matchRotaryEmbedding(op, v.query, v), matchRotaryEmbedding(op, v.key, v)];
    const attributes = { ...PRESERVED_ATTRIBUTES, do_rotary: absentOr(0), rotary_interleaved: anything };
    return op
      .GroupQueryAttention(query, key, anyInput(), v.past, anyInput(), anyInput(), anyInput(), attributes)
      .slice(0, 3);
  },
  rewrite(_, { query, key, past, positionIds, cos, sin, interleaved }, context) {
    const { node, once } = context;
    const failure =
      checkRotation(node.input("query").producer, node) ?? checkRotation(node.input("key").producer, node);
    if (failure) return failure;
    const followsCache =
      positionIds.elements?.length === 1 && isSameDim(positionIds.elements[0], past ? past.shape?.[2] : 0);
    if (!followsCache && !positionIds.isGraphInput)
      return decline`${positionIds} may not continue from the cache length`;
    return (
      (followsCache ? undefined : once(positionIds, checkDroppable)) ??
      rebuildGqa(
        context,
        { query, key, cos_cache: cos, sin_cache: sin },
        { do_rotary: 1, rotary_interleaved: interleaved },
      )
    );
  },
});

/** The inputs that RotaryEmbedding nodes take their positions from. */
export function findPositionInputs(inputs: readonly Value[]): Value[] {
  return inputs.filter(({ uses }) =>
    uses.some(({ node, index }) => node.operator === ROTARY && node.getInputName(index) === "position_ids"),
  );
}

/** Makes LongRoPE's `If` test the attention's total_sequence_length, as in onnxruntime-genai's graphs. */
function switchOnTotalLength(gqa: Node, droppedPositions: readonly Value[]): boolean {
  const selector = gqa.optionalInput("cos_cache")?.producer;
  const comparison = selector?.operator === "If" ? selector.input(0).producer : undefined;
  const widened = gqa.input("total_sequence_length").producer;
  const total = widened?.operator === "Cast" ? widened.input(0) : undefined;
  if (comparison?.operator !== "Greater" || total?.dtype !== "int64") return false;
  const length = comparison.input(0);
  const isTotal =
    isSameDim(length.elements?.[0], total.elements?.[0]) ||
    droppedPositions.some(({ consumers }) => consumers.map(findLengthFromPositions).includes(length));
  if (length === total || !isTotal || comparison.graph !== total.graph) return false;
  comparison.setInput(0, total);
  removeIfUnused([length]);
  return true;
}

/** Removes those of `candidates` that no RotaryEmbedding reads any more, and their remaining consumers. */
export function removePositionInputs(candidates: readonly Value[]): Pass {
  return {
    name: "remove-position-ids",
    run({ graph }) {
      const dropped = candidates.filter(({ consumers }) => consumers.every(findLengthFromPositions));
      const attentions = graph.nodes.filter(({ operator }) => operator === GQA);
      if (attentions.map((gqa) => switchOnTotalLength(gqa, dropped)).includes(true)) graph.sort();
      const unused = dropped.filter((input) => !input.isUsed);
      for (const input of unused) graph.removeInput(input);
      return unused.length;
    },
  };
}
