// x · cos + rotate(x) · sin → RotaryEmbedding, where rotate maps each pair (a, b) to (−b, a).

import { isSameDim, isSameShape, type Value } from "@longspan/ir";
import { getAxisSlice, getPartitionSizes } from "../analysis/axis-slices.js";
import { isLastAxis } from "../analysis/types.js";
import { Decline, decline } from "../engine/decline.js";
import { anything, type Pattern, type PatternOps } from "../engine/pattern.js";
import { type Bindings, type RewriteContext, type Rule, rule, type Variables } from "../engine/rule.js";
import { capture } from "../engine/variables.js";
import { checkFusedType } from "./norms.js";
import { matchReshape, matchSlice, matchSplitOrSlices, matchUnsqueeze } from "./patterns.js";
import { createRotaryInputsBuilder, type RotaryOptions } from "./rotary-caches.js";
import { buildRotaryEmbedding } from "./rotary-embedding.js";

const rotationVariables = {
  x: capture.value,
  cos: capture.value,
  sin: capture.value,
  first: capture.value,
  second: capture.value,
  joined: capture.value,
  axis: capture.int(0),
};

type Rotation = Bindings<typeof rotationVariables>;

function checkRotated(
  { x, cos, sin, joined, axis }: Rotation,
  { node }: RewriteContext,
): Decline | undefined {
  const [batch, heads, tokens, width] = x.shape?.length === 4 ? x.shape : [];
  if (typeof heads !== "number" || typeof width !== "number" || width % 2 !== 0) {
    return decline`${x} has shape ${x.shape}; [batch, heads, tokens, size] with fixed heads and an even size is required`;
  }
  const [cosBatch, , ...rest] = [1, 1, ...(cos.shape ?? [])].slice(-4);
  const isCompatible = (cosBatch === 1 || isSameDim(cosBatch, batch)) && isSameShape(rest, [tokens, width]);
  if (!isCompatible || !isSameShape(cos.shape, sin.shape) || !isSameShape(node.outputs[0].shape, x.shape)) {
    return decline`a cos of shape ${cos.shape} and a sin of shape ${sin.shape} do not fit ${x}, of shape ${x.shape}`;
  }
  return isLastAxis(axis, joined)
    ? checkFusedType(x)
    : decline`the pairs are joined along axis ${axis}, not the last one`;
}

function checkBatchSize(positionIds: Value, x: Value): Decline | undefined {
  if (positionIds.shape?.length === 1 || isSameDim(positionIds.shape?.[0], x.shape?.[0])) return undefined;
  return decline`${positionIds} has shape ${positionIds.shape}, not a row for each of the batch`;
}

/** The standard RotaryEmbedding, which exporters give a cos and a sin for each token instead of tables. */
function createStandardRotationRule(options: RotaryOptions): Rule {
  const buildInputs = createRotaryInputsBuilder("shared", options);
  return rule("standard-rotary", {
    variables: { x: capture.value, cos: capture.value, sin: capture.value, interleaved: capture.int(0) },
    match: (op, { x, cos, sin, interleaved }) =>
      op.RotaryEmbedding(x, cos, sin, { interleaved, num_heads: anything, rotary_embedding_dim: anything }),
    rewrite(op, { x, cos, sin, interleaved }, context) {
      const heads = x.shape?.length === 4 ? x.shape[1] : context.node.int("num_heads", 0);
      if (!heads || typeof heads !== "number") return decline`the number of heads in ${x} is not fixed`;
      const inputs = checkFusedType(x) ?? buildInputs(cos, sin, context);
      if (inputs instanceof Decline) return inputs;
      return (
        checkBatchSize(inputs.positionIds, x) ??
        buildRotaryEmbedding(op, x, heads, { ...inputs, interleaved })
      );
    },
  });
}

function createRotationRule(
  pairing: "halves" | "interleaved",
  options: RotaryOptions,
  rotate: (op: PatternOps, variables: Variables<typeof rotationVariables>) => Pattern,
  checkPairs: (rotation: Rotation) => Decline | undefined,
): Rule {
  const buildInputs = createRotaryInputsBuilder(pairing, options);
  return rule(pairing === "halves" ? "rotary" : "interleaved-rotary", {
    variables: rotationVariables,
    match: (op, v) => op.Add(op.Mul(v.x, v.cos), op.Mul(rotate(op, v), v.sin)),
    rewrite(op, rotation, context) {
      const { x, cos, sin } = rotation;
      const inputs =
        checkRotated(rotation, context) ?? checkPairs(rotation) ?? buildInputs(cos, sin, context);
      if (inputs instanceof Decline) return inputs;
      const interleaved = Number(pairing === "interleaved");
      const { positionIds } = inputs;
      return (
        checkBatchSize(positionIds, x) ??
        op.MsRotaryEmbedding(x, positionIds, inputs.cos, inputs.sin, { interleaved })
      );
    },
  });
}

/** The rules for both ways to pair channels. Tables are computed from the frequencies that the graph holds. */
export function createRotationRules(options: RotaryOptions): Rule[] {
  const halves = createRotationRule(
    "halves",
    options,
    (op, { x, first, second, joined, axis }) => {
      const [front, back] = matchSplitOrSlices(op, x, 2);
      return joined.as(op.Concat(op.Neg(second.as(back)), first.as(front), { axis }));
    },
    ({ x, first, second }) => {
      const [front, back] = getPartitionSizes([first, second]) ?? [];
      return front && front === back
        ? undefined
        : decline`${first} and ${second} are not the halves of the last axis of ${x}`;
    },
  );
  const interleaved = createRotationRule(
    "interleaved",
    options,
    (op, { x, first, second, joined, axis }) => {
      const [evens, odds] = [first.as(matchSlice(op, x)), second.as(matchSlice(op, x))];
      return matchReshape(
        op,
        joined.as(op.Concat(matchUnsqueeze(op, op.Neg(odds)), matchUnsqueeze(op, evens), { axis })),
      );
    },
    ({ x, first, second, joined }) => {
      const isEverySecond = [first, second].map(getAxisSlice).every((slice, start) => {
        return (
          slice?.axis === 3 &&
          slice.start === start &&
          slice.step === 2 &&
          slice.end >= slice.size - 1 + start
        );
      });
      const rotated = joined.consumers.find(({ operator }) => operator === "Reshape")?.outputs[0];
      const isPaired =
        isSameShape(joined.shape, [...(first.shape ?? []), 2]) && isSameShape(rotated?.shape, x.shape);
      return isEverySecond && isPaired
        ? undefined
        : decline`${first} and ${second} do not pair the even and odd channels of ${x}`;
    },
  );
  return [halves, interleaved, createStandardRotationRule(options)];
}
