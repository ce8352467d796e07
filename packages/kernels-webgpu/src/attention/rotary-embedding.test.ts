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
import { TARGETS, useTarget } from "../../test/targets.js";
import { rotaryEmbeddingReference } from "../reference/index.js";
import { rotaryEmbedding } from "./rotary-embedding.js";

describe.each(TARGETS)("on the $device device with $kind parameters", (target) => {
  const kernels = useTarget(target);

  test.each(getSeeds(target, 5))("random options agree with the reference, seed %i", async (seed) => {
    const random = new Random(3000 + seed);
    const [batch, tokens, heads, type] = [
      random.choice(1, 3),
      random.choice(1, 7),
      random.choice(1, 5),
      randomFloatType(random),
    ];
    const headSize = random.choice(2, 10, 16, 24, 32, type === "f32" ? 7 : 8);
    const channels = Math.min(random.choice(2, 6, 8, 16, 32), headSize - (headSize % 2));
    const offset = random.maybe(headSize - channels);
    const rotary = {
      channels,
      offset,
      positions: 21,
      type: randomFloatType(random),
      interleaved: random.choice(true, false),
    };
    const positionIds = random.choice("per-token", "start", undefined);
    const options = {
      batch,
      tokens,
      heads,
      headSize,
      type,
      layout: random.choice("BSNH", "BNSH"),
      rotary,
      positionIds,
    };
    const length = batch * tokens * heads * headSize;
    const operands = {
      x: randomOperand(random, type, length),
      cos: randomOperand(random, rotary.type, (21 * channels) / 2),
      sin: randomOperand(random, rotary.type, (21 * channels) / 2),
      // Some are outside the table, and are clamped.
      positionIds:
        positionIds && toOperand(Int32Array.from(random.integers(batch * tokens, 25), (id) => id - 2)),
    };

    const { y } = await runGuarded(kernels(), rotaryEmbedding(kernels().profile, options), operands, {
      y: [type, length],
    });

    const expected = rotaryEmbeddingReference(options, getValues(operands));
    expectClose(y.values, expected, TOLERANCE[type], JSON.stringify(options));
  });
});
