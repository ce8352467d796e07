import { expectClose, Random } from "@longspan/testing";
import { describe, test } from "vitest";
import {
  getSeeds,
  getValues,
  randomFloatType,
  randomOperand,
  runGuarded,
  TOLERANCE,
  toOperand,
} from "../../test/attention.js";
import { MAIN_TARGETS, useTarget } from "../../test/targets.js";
import { attentionReference } from "../reference/index.js";
import { attention } from "./attention.js";

const countElements = (shape) => shape.reduce((a, b) => a * b);

function randomOptions(random) {
  const [batch, tokens, kvHeads, keys] = [
    random.choice(1, 2),
    random.choice(1, 4, 21),
    random.choice(1, 2),
    random.choice(1, 9, 600),
  ];
  const heads = kvHeads * random.choice(1, 3);
  const shape = () => [
    random.choice(1, batch),
    random.choice(1, heads),
    random.choice(1, tokens),
    random.choice(keys, keys, Math.ceil(keys / 2)),
  ];
  return {
    batch,
    tokens,
    heads,
    kvHeads,
    keys,
    headSize: random.choice(4, 12, 20),
    valueHeadSize: random.choice(4, 12, 36),
    type: randomFloatType(random),
    kvType: randomFloatType(random),
    layout: random.choice("BSNH", "BNSH"),
    kvLayout: random.choice("BSNH", "BNSH"),
    offset: random.choice(0, Math.max(keys - tokens, 0), "keyLengths"),
    reach: { left: random.maybe(5), right: random.choice(undefined, 0, 2) },
    softcap: random.maybe(0.8),
    bias: random.maybe({ shape: shape(), type: randomFloatType(random) }),
    mask: random.choice(undefined, { shape: shape(), penalty: random.maybe(-3) }),
    scores: random.choice(undefined, "scaled", "capped", "logits", "probabilities"),
  };
}

describe.each(MAIN_TARGETS)("on the $device device with $kind parameters", (target) => {
  const kernels = useTarget(target);

  test.each(getSeeds(target, 2))("random options agree with the reference, seed %i", async (seed) => {
    const random = new Random(2000 + seed);
    const options = randomOptions(random);
    const { batch, tokens, heads, kvHeads, keys, headSize, valueHeadSize, type, kvType, bias, mask } =
      options;
    const integers = (length, bound) => toOperand(Int32Array.from(random.integers(length, bound)));
    const operands = {
      query: randomOperand(random, type, batch * heads * tokens * headSize),
      key: randomOperand(random, kvType, batch * kvHeads * keys * headSize),
      value: randomOperand(random, kvType, batch * kvHeads * keys * valueHeadSize),
      keyLengths: options.offset === "keyLengths" ? integers(batch, keys + 1) : undefined,
      bias: bias && randomOperand(random, bias.type, countElements(bias.shape)),
      mask: mask && integers(countElements(mask.shape), 2),
    };
    const expected = attentionReference(options, getValues(operands));

    const actual = await runGuarded(kernels(), attention(kernels().profile, options), operands, {
      output: [type, expected.output.length],
      ...(options.scores && { scores: ["f32", expected.scores.length] }),
    });

    const label = JSON.stringify(options);
    expectClose(actual.output.values, expected.output, TOLERANCE[type], label);
    if (options.scores) expectClose(actual.scores.values, expected.scores, 2e-5, `scores of ${label}`);
  });
});
