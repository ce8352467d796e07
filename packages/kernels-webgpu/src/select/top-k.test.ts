import { Random } from "@longspan/testing";
import {
  createPoisonedBuffer,
  DEVICE_KINDS,
  downloadBuffer,
  openDevice,
  submitPass,
  uploadBuffer,
} from "@longspan/testing/gpu";
import { afterAll, describe, expect, test } from "vitest";
import { Kernels } from "../core/kernels.js";
import { profileOf } from "../core/profile.js";
import { ScratchLayout } from "../core/program.js";
import { createTopKLaunches, MAX_TOP_K } from "./top-k.js";

const emitter = {
  write: { indices: ["u32", "indices"] },
  source: `
    fn emit(row: u32, count: u32, local_index: u32) {
      for (var rank = local_index; rank < count; rank += WORKGROUP_SIZE) {
        indices[row * u.k + rank] = top_k_index(rank);
      }
    }`,
};

function planTopK(profile, rowCount, stride, k) {
  const scratch = new ScratchLayout();
  const [scores, counts] = ["scores", "counts"].map((operand) => ({ operand, offset: 0 }));
  const launches = createTopKLaunches(profile, scratch, {
    name: "top-k",
    rowCount,
    stride,
    k,
    scores,
    counts,
    emitter,
  });
  return { launches, scratchBytes: scratch.bytes };
}

const SCORES = {
  distinct: (random, length) => random.floats(length, 100),
  "few values, with both zeros and infinities": (random, length) =>
    new Float32Array(length).map(
      () => [0, -0, 0, -1, -Infinity, 0.5, Infinity][random.integer(4 + 3 * +(random.uniform() < 0.002))],
    ),
  "adjacent floats": (random, length) =>
    new Float32Array(length).map(() => 1 + random.integer(600) * 2 ** -23),
};

describe.each(DEVICE_KINDS)("on the %s device", async (deviceKind) => {
  const device = await openDevice(deviceKind);
  afterAll(() => device.destroy());

  describe.each(["software", "hardware"] as const)("with %s parameters", (kind) => {
    const kernels = new Kernels(device, { ...profileOf(device), kind });

    test.each([
      { k: 1, counts: [0, 1, 2, 300] },
      { k: 129, counts: [128, 129, 130, 1031] },
      { k: 512, counts: [511, 8192, 8193, 140_001] },
      { k: 2100, counts: [1500, 9001] },
    ])("ranks the top $k of $counts", async ({ k, counts }) => {
      const stride = Math.max(...counts);
      const program = planTopK(kernels.profile, counts.length, stride, k);
      for (const [name, createScores] of Object.entries(SCORES)) {
        const scores = createScores(new Random(k), counts.length * stride);
        const operands = {
          scores: uploadBuffer(device, scores),
          counts: uploadBuffer(device, new Uint32Array(counts)),
          indices: createPoisonedBuffer(device, counts.length * k * 4),
          scratch: createPoisonedBuffer(device, program.scratchBytes),
        };
        await submitPass(device, (pass) => kernels.bind(program, operands).record(pass));

        const indices = new Int32Array(await downloadBuffer(device, operands.indices));
        counts.forEach((count, row) => {
          const order = Array.from({ length: count }, (_, index) => index);
          order.sort((a, b) => scores[row * stride + b] - scores[row * stride + a] || a - b);
          const expected = Array.from({ length: k }, (_, rank) => order[rank] ?? -1);
          expect([...indices.subarray(row * k, row * k + k)], `${name}, row ${row}`).toEqual(expected);
        });
      }
    });
  });

  test("rejects a k above the limit", () => {
    expect(() => planTopK(profileOf(device), 1, 2 ** 20, MAX_TOP_K + 1)).toThrow(/the limit is 65536/);
  });
});
