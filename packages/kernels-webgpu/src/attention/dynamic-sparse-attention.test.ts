import { expectClose, Random } from "@longspan/testing";
import { describe, expect, test } from "vitest";
import {
  checkCached,
  createCachedOperands,
  getSeeds,
  getValues,
  randomCachedOptions,
  randomFloatType,
  randomOperand,
  toOperand,
} from "../../test/attention.js";
import { MAIN_TARGETS, TARGETS, useTarget } from "../../test/targets.js";
import { dynamicSparseAttentionReference, groupQueryAttentionReference } from "../reference/index.js";
import { dynamicSparseAttention } from "./dynamic-sparse-attention.js";

/** Distinct rows in any order, then -1. Some queries select nothing. */
function randomSelection(random, { batch, tokens, maxSelected, auxiliary, counts }, lengths) {
  const indices = new Int32Array(batch * tokens * maxSelected).fill(-1);
  const selectedCounts = new Int32Array(batch * tokens).map((_, query) => {
    const rows = auxiliary?.rows ?? lengths[Math.floor(query / tokens)] - tokens + (query % tokens) + 1;
    const order = Array.from({ length: rows }, (_, row) => [random.uniform(), row]).sort(([a], [b]) => a - b);
    const count = Math.min(rows, random.choice(0, maxSelected, maxSelected, random.integer(maxSelected)));
    indices.set(
      order.slice(0, count).map(([, row]) => row),
      query * maxSelected,
    );
    return count;
  });
  return {
    selectedIndices: toOperand(indices),
    selectedCounts: counts === false ? undefined : toOperand(selectedCounts),
  };
}

function createOperands(random, options, lengths) {
  const { batch, kvHeads, headSize, tokens, auxiliary, qkv } = options;
  const auxiliaryRows = () =>
    auxiliary && randomOperand(random, auxiliary.type ?? "f32", batch * kvHeads * auxiliary.rows * headSize);
  return {
    ...createCachedOperands(
      random,
      options,
      lengths,
      lengths.map((length) => length - (qkv === "query-only" ? 0 : tokens)),
    ),
    ...randomSelection(random, options, lengths),
    auxiliaryKey: auxiliaryRows(),
    auxiliaryValue: auxiliary?.sharedKv ? undefined : auxiliaryRows(),
  };
}

const checkAttention = (kernels, options, operands) =>
  checkCached(kernels, dynamicSparseAttention, dynamicSparseAttentionReference, options, operands);

const SMALL = { batch: 1, tokens: 2, heads: 4, kvHeads: 2, headSize: 8, capacity: 12, maxSelected: 10 };

describe.each(MAIN_TARGETS)("on the $device device with $kind parameters", (target) => {
  const kernels = useTarget(target);

  test.each(getSeeds(target, 2))("random options agree with the reference, seed %i", async (seed) => {
    const random = new Random(1000 + seed);
    const tokens = random.choice(1, 1, 3);
    const shared = randomCachedOptions(random, { tokens });
    const maxLength = tokens + random.choice(0, 20, 800);
    const capacity = maxLength + random.choice(0, 5);
    const auxiliary = {
      rows: random.choice(0, 9, 40, 800),
      window: random.choice(1, 6, 100),
      type: randomFloatType(random),
      sharedKv: random.maybe(true),
    };
    const options = {
      ...shared,
      capacity,
      pastCapacity: random.maybe(capacity),
      cacheType: random.maybe(randomFloatType(random)),
      maxSelected: random.choice(1, 11, 70, 700),
      counts: random.maybe(false),
      auxiliary: random.choice(undefined, auxiliary),
    };
    const lengths = [maxLength, tokens + random.integer(maxLength - tokens + 1)].slice(0, shared.batch);
    await checkAttention(kernels(), options, createOperands(random, options, lengths));
  });

  test("indices out of range or in the future, and invalid counts, are skipped", async () => {
    const row = [3, 9, -7, 2 ** 31 - 1, 0, 11, 6, 12, 5, -1];
    await checkAttention(kernels(), SMALL, {
      ...createOperands(new Random(1), SMALL, [7]),
      selectedIndices: toOperand(Int32Array.from([...row, ...row])),
      selectedCounts: toOperand(Int32Array.of(1000, -4)),
    });
  });

  test("selecting every visible row is dense attention", async () => {
    const rows = (last) => Array.from({ length: 10 }, (_, slot) => Math.max(last - slot, -1));
    const operands = {
      ...createOperands(new Random(2), SMALL, [9]),
      selectedIndices: toOperand(Int32Array.from([...rows(7), ...rows(8)])),
      selectedCounts: toOperand(Int32Array.of(8, 9)),
    };
    const { output } = await checkAttention(kernels(), SMALL, operands);
    const { selectedIndices, selectedCounts, ...denseInputs } = getValues(operands);
    expectClose(
      output.values,
      groupQueryAttentionReference({ ...SMALL, maxSelected: undefined, totalLength: 12 }, denseInputs).output,
    );
  });

  test("the grid and scratch follow the selection, not the context", () => {
    const getCost = (capacity) => {
      const options = { ...SMALL, tokens: 1, maxSelected: 2051, capacity };
      const { launches, scratchBytes } = dynamicSparseAttention(kernels().profile, options);
      return { scratchBytes, grids: launches.map(({ workgroups }) => workgroups) };
    };
    expect(getCost(262144)).toEqual(getCost(4096));
    expect(getCost(4096).grids).toHaveLength(3);
  });
});

describe.each(TARGETS.filter(({ device }) => device === "full"))("real models' heads, as $kind", (target) => {
  const kernels = useTarget(target);
  const step = { batch: 1, tokens: 1, capacity: 300, maxSelected: 40, sink: "f32" };

  test.each([
    { heads: 24, kvHeads: 2, headSize: 256 },
    { heads: 64, kvHeads: 1, headSize: 512, auxiliary: { rows: 70, window: 16, sharedKv: true } },
  ])("$heads/$kvHeads heads of $headSize", async (heads) => {
    const options = { ...step, ...heads };
    const rows = Array.from({ length: 40 }, (_, slot) => (slot * 3) % 70);
    await checkAttention(kernels(), options, {
      ...createOperands(new Random(3), options, [290]),
      selectedIndices: toOperand(Int32Array.from(rows)),
      selectedCounts: toOperand(Int32Array.of(37)),
    });
  });
});
