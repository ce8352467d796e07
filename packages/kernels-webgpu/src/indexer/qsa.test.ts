import { expectClose, expectSelection, Random } from "@longspan/testing";
import { describe, expect, test } from "vitest";
import { getSeeds, getValues } from "../../test/attention.js";
import {
  createPoisonedOperand,
  createRandomOptions,
  createRandomTensor,
  createRandomWeights,
  expectCounts,
  F32,
  runIndexer,
  sliceMiddleAxis,
  toFloat32Operand,
  toInt32Operand,
} from "../../test/indexer.js";
import { MAIN_TARGETS, TARGETS, useTarget } from "../../test/targets.js";
import { qsaIndexerReference } from "../reference/index.js";
import { qsaIndexer } from "./qsa.js";

const SMALL = {
  batch: 2,
  tokens: 5,
  heads: 2,
  headSize: 8,
  compressRatio: 4,
  tokenBudget: 8,
  rotary: { positions: 64, width: 4 },
  type: F32,
  outputs: "indices-and-counts",
};

function createRandomInputs(random, options) {
  const { batch, tokens, heads, headSize, packedKey, maskLength, type } = options;
  const rows = batch * tokens;
  return {
    ...createRandomWeights(random, options),
    query: createRandomTensor(random, type.activations, rows * (heads + (packedKey ? 1 : 0)) * headSize),
    key: packedKey ? undefined : createRandomTensor(random, type.activations, rows * headSize),
    mask: maskLength && toInt32Operand(random.integers(batch * maskLength, 4)),
  };
}

function runProgram(kernels, options, arrays) {
  const rows = options.batch * options.tokens;
  return runIndexer(kernels, qsaIndexer(kernels.profile, options), {
    ...arrays,
    selectedIndices: createPoisonedOperand("i32", rows * (options.tokenBudget + options.compressRatio - 1)),
    selectedCounts: createPoisonedOperand("i32", rows),
  });
}

/** Runs the growing form against the reference. */
async function checkGrowing(kernels, options, pastLength, inputs) {
  const { batch, tokens, headSize, type } = options;
  const presentKey = createPoisonedOperand(type.state, batch * (pastLength + tokens) * headSize);
  const result = await runProgram(
    kernels,
    { ...options, state: { kind: "growing", pastLength } },
    { ...inputs, presentKey },
  );
  const expected = qsaIndexerReference(options, getValues(inputs));
  expectSelection(result.selectedIndices.values, expected);
  expectCounts(result);
  expectClose(result.presentKey.values, expected.presentKey, 0);
  return result;
}

describe.each(MAIN_TARGETS)("qsa on the $device device with $kind parameters", (target) => {
  const kernels = useTarget(target);

  test.each(getSeeds(target, 2))(
    "matches the reference in the growing and fixed forms, seed %i",
    async (seed) => {
      const random = new Random(100 + seed);
      const common = createRandomOptions(random);
      const { batch, tokens, headSize, compressRatio } = common;
      const past = random.choice(0, 1, 30, 301);
      const options = {
        ...common,
        type: { ...common.type, activations: common.type.state }, // So that appending does not round.
        tokenBudget: compressRatio * random.choice(1, 5, 40),
        rotary: {
          positions: 200,
          width: 2 + 2 * random.integer(headSize >> 1),
          perBatch: random.uniform() < 0.3,
        },
        packedKey: random.uniform() < 0.5,
        maskLength: random.uniform() < 0.5 ? past + tokens : undefined,
      };
      const capacity = past + tokens + 3;
      const cache = createRandomTensor(random, options.type.state, batch * capacity * headSize);
      const rows = (array, first, end) => sliceMiddleAxis(array, batch, capacity, first, end);
      const inputs = createRandomInputs(random, options);

      const grown = await checkGrowing(kernels(), options, past, {
        ...inputs,
        pastKey: rows(cache, 0, past),
      });

      const state = { presentKey: cache, pastLength: toInt32Operand([past]) };
      const fixed = await runProgram(
        kernels(),
        { ...options, state: { kind: "fixed", capacity } },
        { ...inputs, ...state },
      );
      expect(fixed.selectedIndices.values).toEqual(grown.selectedIndices.values);
      expect(rows(fixed.presentKey, 0, capacity - 3).bytes).toEqual(grown.presentKey.bytes);
      expect(rows(fixed.presentKey, capacity - 3, capacity).bytes).toEqual(
        rows(cache, capacity - 3, capacity).bytes,
      );
    },
  );

  test("ranks 200 candidates from far past the first tile, with ties across tiles and segments", async () => {
    const random = new Random(1);
    const [past, { headSize }] = [36_000, SMALL];
    const options = {
      ...SMALL,
      batch: 1,
      tokens: 2,
      tokenBudget: 800,
      rotary: { positions: 1, width: 4 },
    };
    // With one rotary position and 90 kinds of block, about a hundred blocks share each score.
    const kinds = Array.from({ length: 90 }, () => [...random.floats(4 * headSize)]);
    const pastKey = toFloat32Operand(Array.from({ length: past / 4 }, () => random.choice(...kinds)).flat());

    const result = await checkGrowing(kernels(), options, past, {
      ...createRandomInputs(random, options),
      pastKey,
    });

    expect(Math.max(...result.selectedIndices.values.subarray(0, 800))).toBeGreaterThan(4 * 8192);
  });

  test("the resident form equals one call, token by token, in chunks and after a rewind", async () => {
    const random = new Random(2);
    const [length, capacity] = [37, 41];
    const options = { ...SMALL, maskLength: target.index % 3 === 0 ? undefined : capacity };
    const inputs = createRandomInputs(random, { ...options, tokens: length });
    const singleCall = await checkGrowing(kernels(), { ...options, tokens: length }, 0, inputs);
    const other = createRandomInputs(random, { ...options, tokens: length });

    let state = {
      presentKey: createPoisonedOperand("f32", 2 * capacity * 8),
      blockKeys: createPoisonedOperand("f32", 2 * 11 * 8),
    };
    const runStep = async (source, first, end) => {
      const [query, key] = [source.query, source.key].map((array) =>
        sliceMiddleAxis(array, 2, length, first, end),
      );
      const step = { ...options, tokens: end - first, state: { kind: "resident", capacity } };
      const result = await runProgram(kernels(), step, {
        ...inputs,
        ...state,
        query,
        key,
        pastLength: toInt32Operand([first]),
      });
      state = { presentKey: result.presentKey, blockKeys: result.blockKeys };
      return result.selectedIndices.values;
    };
    const expectStep = async (first, end) =>
      expect(await runStep(inputs, first, end)).toEqual(
        sliceMiddleAxis(singleCall.selectedIndices, 2, length, first, end).values,
      );
    await expectStep(0, 18);
    await runStep(other, 18, 33);
    for (let t = 18; t < 27; t++) await expectStep(t, t + 1);
    await expectStep(27, length);
  });

  test.each([-1, 16, 2 ** 31 - 1])(
    "changes and selects nothing when the past length is out of range: %i",
    async (invalidLength) => {
      const random = new Random(3);
      const options = {
        ...SMALL,
        state: { kind: "resident", capacity: 20 },
        maskLength: invalidLength === 16 ? 20 : undefined,
      };
      const state = {
        presentKey: createRandomTensor(random, "f32", 2 * 20 * 8),
        blockKeys: createRandomTensor(random, "f32", 2 * 5 * 8),
      };

      const result = await runProgram(kernels(), options, {
        ...createRandomInputs(random, options),
        ...state,
        pastLength: toInt32Operand([invalidLength]),
      });

      expect(new Set(result.selectedIndices.values)).toEqual(new Set([-1]));
      expect(result.presentKey.bytes).toEqual(state.presentKey.bytes);
      expect(result.blockKeys.bytes).toEqual(state.blockKeys.bytes);
    },
  );
});

describe("qsa", () => {
  const kernels = useTarget(TARGETS[0]);
  const planIndexer = (changes) =>
    qsaIndexer(kernels().profile, { ...SMALL, state: { kind: "fixed", capacity: 9 }, ...changes });

  test("a scale of 0 ties every block, and a mask of zeros leaves nothing", async () => {
    const random = new Random(4);
    const options = { ...SMALL, tokens: 22, scale: 0, maskLength: 22 };
    const mask = toInt32Operand([...Array(22).fill(1), ...Array(22).fill(0)]);
    const result = await checkGrowing(kernels(), options, 0, {
      ...createRandomInputs(random, options),
      mask,
    });
    const last = sliceMiddleAxis(result.selectedIndices, 2, 22, 21, 22).values;
    expect([...last]).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 20, 21, ...Array(12).fill(-1)]);
  });

  test("scores a prompt in several chunks", async () => {
    const random = new Random(5);
    const options = { ...SMALL, batch: 3, tokens: 180, heads: 1, headSize: 2048 };
    const { launches } = planIndexer({ ...options, state: { kind: "growing", pastLength: 0 } });
    expect(launches.filter(({ kernel }) => kernel.name === "qsa-score")).toHaveLength(2);
    await checkGrowing(kernels(), options, 0, createRandomInputs(random, options));
  });

  test("scratch stays bounded for a long prompt, and a resident step pools one block", () => {
    const modelOptions = {
      batch: 1,
      heads: 4,
      headSize: 128,
      tokenBudget: 2048,
      state: { kind: "resident", capacity: 2 ** 17 },
    };
    expect(planIndexer({ ...modelOptions, tokens: 2 ** 17 }).scratchBytes).toBeLessThan(20 * 2 ** 20);
    const { launches } = planIndexer({ ...modelOptions, tokens: 1 });
    expect(launches.find(({ kernel }) => kernel.name === "qsa-pool-new").workgroups).toEqual([1, 1, 1]);
    expect(launches).toHaveLength(6);
  });

  test.each([
    [{ heads: 0 }, /heads must be a positive 32-bit integer/],
    [{ compressRatio: 2 ** 32 + 4 }, /compressRatio must be a positive 32-bit integer/],
    [{ tokenBudget: 2 ** 31 - 2 }, /tokenBudget \+ compressRatio - 1 must be/],
    [{ tokenBudget: 6 }, /must be a multiple of compressRatio/],
    [{ rotary: { positions: 4, width: 3 } }, /must be even/],
    [{ epsilon: -1 }, /epsilon must not be negative/],
    [{ tokens: 10 }, /10 new rows do not fit a capacity of 9/],
    [{ headSize: 4096 }, /the limit is 2048/],
  ])("rejects %j", (changes, message) => {
    expect(() => planIndexer(changes)).toThrow(message);
  });
});
