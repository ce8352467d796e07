import { expectClose, expectSelection, Random } from "@longspan/testing";
import { describe, expect, test } from "vitest";
import { getSeeds, getValues, TOLERANCE } from "../../test/attention.js";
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
import { csaIndexerReference } from "../reference/index.js";
import { csaIndexer } from "./csa.js";
import { countCsaWindows } from "./csa-windows.js";

const SMALL = {
  batch: 2,
  tokens: 5,
  heads: 2,
  headSize: 8,
  compressRatio: 4,
  indexTopK: 3,
  bufferLength: 0,
  rotary: { positions: 64, width: 2 },
  type: F32,
  outputs: "indices-and-counts",
};
const PER_TOKEN = ["query", "key", "gate", "headWeights", "positionIds"];

function createRandomInputs(random, options, firstPosition = 0) {
  const { batch, tokens, heads, headSize, compressRatio, bufferLength, type } = options;
  const rows = batch * tokens;
  return {
    ...createRandomWeights(random, options),
    positionBias: createRandomTensor(random, type.weights, compressRatio * 2 * headSize),
    query: createRandomTensor(random, type.activations, rows * heads * headSize),
    key: createRandomTensor(random, type.activations, rows * 2 * headSize),
    gate: createRandomTensor(random, type.activations, rows * 2 * headSize),
    headWeights: createRandomTensor(random, type.activations, rows * heads),
    positionIds: toInt32Operand(Array.from({ length: rows }, (_, row) => firstPosition + (row % tokens))),
    pastProjections: createRandomTensor(random, type.state, 2 * batch * bufferLength * 2 * headSize),
  };
}

function runProgram(kernels, options, arrays) {
  const { batch, tokens, headSize, indexTopK, type } = options;
  const unused =
    options.state.kind === "resident"
      ? { pastProjections: undefined, presentProjections: undefined }
      : { projections: undefined };
  return runIndexer(kernels, csaIndexer(kernels.profile, options), {
    ...arrays,
    presentProjections: createPoisonedOperand(
      type.state,
      2 * batch * countCsaWindows(options).bufferLength * 2 * headSize,
    ),
    selectedIndices: createPoisonedOperand("i32", batch * tokens * indexTopK),
    selectedCounts: createPoisonedOperand("i32", batch * tokens),
    ...unused,
  });
}

/** Runs the growing form against the reference. */
async function checkGrowing(kernels, options, pastLength, inputs) {
  const { batch, headSize, type } = options;
  const presentKey = createPoisonedOperand(
    type.state,
    batch * (pastLength + countCsaWindows(options).completedCount) * headSize,
  );
  const result = await runProgram(
    kernels,
    { ...options, state: { kind: "growing", pastLength } },
    { ...inputs, presentKey },
  );
  const expected = csaIndexerReference(options, getValues(inputs));
  expectSelection(result.selectedIndices.values, expected);
  expectCounts(result);
  expectClose(result.presentKey.values, expected.presentKey, TOLERANCE[type.state]);
  expectClose(result.presentProjections.values, expected.presentProjections, TOLERANCE[type.state]);
  return result;
}

function sliceTokens(inputs, length, first, end) {
  return Object.fromEntries(
    PER_TOKEN.map((name) => [name, sliceMiddleAxis(inputs[name], 2, length, first, end)]),
  );
}

describe.each(MAIN_TARGETS)("csa on the $device device with $kind parameters", (target) => {
  const kernels = useTarget(target);

  test.each(getSeeds(target, 2))(
    "matches the reference in the growing and fixed forms, seed %i",
    async (seed) => {
      const random = new Random(200 + seed);
      const common = createRandomOptions(random);
      const { batch, headSize, compressRatio } = common;
      const past = random.choice(0, 1, 30, 301);
      const options = {
        ...common,
        indexTopK: random.choice(1, 5, 140),
        headWeightScale: random.choice(undefined, 3),
        bufferLength: random.integer(2 * compressRatio),
        rotary: {
          positions: 200,
          width: 1 + random.integer(headSize >> 1),
          perBatch: random.uniform() < 0.3,
        },
      };
      const capacity = past + countCsaWindows(options).completedCount + 3;
      const cache = createRandomTensor(random, options.type.state, batch * capacity * headSize);
      const rows = (array, first, end) => sliceMiddleAxis(array, batch, capacity, first, end);
      const inputs = createRandomInputs(random, options, past * compressRatio);
      const outOfRangePositions = [-1, -9, 0, 2 ** 31 - 1, past];
      inputs.positionIds = toInt32Operand(
        inputs.positionIds.values.map((at) =>
          random.uniform() < 0.2 ? random.choice(...outOfRangePositions) : at,
        ),
      );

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
      expect(fixed.presentProjections.bytes).toEqual(grown.presentProjections.bytes);
      expect(rows(fixed.presentKey, 0, capacity - 3).bytes).toEqual(grown.presentKey.bytes);
      expect(rows(fixed.presentKey, capacity - 3, capacity).bytes).toEqual(
        rows(cache, capacity - 3, capacity).bytes,
      );
    },
  );

  test("ranks 600 candidates from far past the first tile, with ties across tiles and segments", async () => {
    const random = new Random(1);
    const options = { ...SMALL, batch: 1, tokens: 2, indexTopK: 600 };
    const kinds = Array.from({ length: 90 }, () => [...random.floats(SMALL.headSize)]);
    const pastKey = toFloat32Operand(Array.from({ length: 9000 }, () => random.choice(...kinds)).flat());

    const result = await checkGrowing(kernels(), options, 9000, {
      ...createRandomInputs(random, options, 36_000),
      pastKey,
    });

    expect(Math.max(...result.selectedIndices.values)).toBeGreaterThan(8192);
  });

  test("matches the reference at DeepSeek-V4's sizes", async () => {
    const random = new Random(6);
    const sizes = { heads: 64, headSize: 128, indexTopK: 512, rotary: { positions: 3000, width: 32 } };
    const options = { ...SMALL, ...sizes, batch: 1, tokens: 1 + (target.index % 3), bufferLength: 7 };
    const pastKey = createRandomTensor(random, "f32", 700 * 128);
    await checkGrowing(kernels(), options, 700, { ...createRandomInputs(random, options, 2803), pastKey });
  });

  test("token by token equals one call, through steps that only fill the buffer", async () => {
    const length = 21;
    const inputs = createRandomInputs(new Random(2), { ...SMALL, tokens: length });
    const singleCall = await checkGrowing(kernels(), { ...SMALL, tokens: length }, 0, inputs);

    let [state, bufferLength] = [{}, 0];
    for (let t = 0; t < length; t++) {
      const step = { ...SMALL, tokens: 1, bufferLength };
      const arrays = { ...inputs, ...state, ...sliceTokens(inputs, length, t, t + 1) };
      const result = await checkGrowing(kernels(), step, Math.floor(t / 4), arrays);
      expect(result.selectedIndices.values).toEqual(
        sliceMiddleAxis(singleCall.selectedIndices, 2, length, t, t + 1).values,
      );
      state = { pastKey: result.presentKey, pastProjections: result.presentProjections };
      bufferLength = countCsaWindows(step).bufferLength;
    }
    expect(state.pastKey.bytes).toEqual(singleCall.presentKey.bytes);
    expect(state.pastProjections.bytes).toEqual(singleCall.presentProjections.bytes);
  });

  test("the resident form equals one call, in chunks, after a rewind and after a state-only step", async () => {
    const random = new Random(3);
    const [length, capacity] = [37, 41];
    const inputs = createRandomInputs(random, { ...SMALL, tokens: length });
    const singleCall = await checkGrowing(kernels(), { ...SMALL, tokens: length }, 0, inputs);
    const other = createRandomInputs(random, { ...SMALL, tokens: length });

    let state = {
      presentKey: createPoisonedOperand("f32", 2 * 11 * 8),
      projections: createPoisonedOperand("f32", 2 * 2 * capacity * 16),
    };
    const runStep = async (source, first, end, outputs = SMALL.outputs) => {
      const step = { ...SMALL, outputs, tokens: end - first, state: { kind: "resident", capacity } };
      const fed = sliceTokens(source, length, first, end);
      const result = await runProgram(kernels(), step, {
        ...inputs,
        ...state,
        ...fed,
        pastLength: toInt32Operand([first]),
      });
      state = { presentKey: result.presentKey, projections: result.projections };
      return result.selectedIndices.values;
    };
    const expectStep = async (first, end) =>
      expect(await runStep(inputs, first, end)).toEqual(
        sliceMiddleAxis(singleCall.selectedIndices, 2, length, first, end).values,
      );
    await runStep(inputs, 0, 9, "state-only");
    await expectStep(9, 18);
    await runStep(other, 18, 33);
    for (let t = 18; t < 27; t++) await expectStep(t, t + 1);
    await expectStep(27, length);
    expect(sliceMiddleAxis(state.presentKey, 2, 11, 0, 9).bytes).toEqual(singleCall.presentKey.bytes);
  });

  test.each([
    ["resident", -1],
    ["resident", 16],
    ["fixed", 20],
    ["fixed", 2 ** 31 - 1],
  ])(
    "the %s form changes and selects nothing when the past length is out of range: %i",
    async (kind, invalidLength) => {
      const random = new Random(4);
      const options = { ...SMALL, state: { kind, capacity: 20 } };
      const state = {
        presentKey: createRandomTensor(random, "f32", 2 * 20 * 8),
        projections: createRandomTensor(random, "f32", 2 * 2 * 20 * 16),
      };

      const result = await runProgram(kernels(), options, {
        ...createRandomInputs(random, options, 40),
        ...state,
        pastLength: toInt32Operand([invalidLength]),
      });

      expect(new Set(result.selectedIndices.values)).toEqual(new Set([-1]));
      expect(result.presentKey.bytes).toEqual(state.presentKey.bytes);
      if (kind === "resident") expect(result.projections.bytes).toEqual(state.projections.bytes);
    },
  );
});

describe("csa", () => {
  const kernels = useTarget(TARGETS[0]);

  test("pools to 0 where no gate is finite, and survives huge gates", async () => {
    const options = { ...SMALL, tokens: 8 };
    const inputs = createRandomInputs(new Random(5), options);
    const gate = toFloat32Operand(
      inputs.gate.values.map((value, i) => [-Infinity, 500 * value, Infinity, value][i % 4]),
    );
    await checkGrowing(kernels(), options, 0, { ...inputs, gate });
  });

  test.each([
    [{ indexTopK: 2 ** 31 }, /indexTopK must be a positive 32-bit integer/],
    [{ heads: -2 }, /heads must be a positive 32-bit integer/],
    [{ bufferLength: 8 }, /bufferLength must be below/],
    [{ rotary: { positions: 4, width: 5 } }, /at most half of headSize/],
  ])("rejects %j", (changes, message) => {
    const options = { ...SMALL, state: { kind: "fixed", capacity: 9 }, ...changes };
    expect(() => csaIndexer(kernels().profile, options)).toThrow(message);
  });
});
