import { Random } from "@longspan/testing";
import { downloadBuffer } from "@longspan/testing/gpu";
import { expect, test } from "vitest";
import { TARGETS, useTarget } from "../../test/targets.js";
import { createSegment, dense, loadWeight, quantized } from "../../test/weights.js";
import { weightLayout } from "./layout.js";
import { uploadWeight } from "./upload.js";

const kernels = useTarget(TARGETS[0]);

async function downloadShards({ buffers }) {
  const shards = [];
  for (const buffer of Object.values(buffers))
    shards.push(Buffer.from(await downloadBuffer(kernels().device, buffer)));
  return Buffer.concat(shards);
}

test.each([
  { type: "f32", columns: 75, segments: [70, 31, 1] },
  { type: "f16", columns: 131, segments: [67, 67], gated: true },
  { type: "bf16", columns: 1, segments: [3] },
])(
  "transposed segments give the same buffers as plain ones: $type, $segments",
  async ({ type, columns, segments, gated }) => {
    const small = kernels({ maxBindingBytes: 8192 });
    const Words = type === "f32" ? Uint32Array : Uint16Array;
    const random = new Random(columns);
    const sources = segments.map(
      (rows) => new Words(random.bytes(rows * columns * Words.BYTES_PER_ELEMENT).buffer),
    );
    const toSegment = (words) =>
      createSegment(words.length / columns, { data: new Uint8Array(words.buffer) });
    const transposed = sources.map((words, index) => ({
      ...toSegment(
        words.map((_, i) => words[(i % segments[index]) * columns + Math.floor(i / segments[index])]),
      ),
      transposed: true,
    }));
    const options = { rows: segments.reduce((a, b) => a + b), columns, format: dense(type), gated };

    const expected = await downloadShards(await loadWeight(small, options, sources.map(toSegment)));
    const actual = await downloadShards(await loadWeight(small, options, transposed));

    expect(actual.equals(expected)).toBe(true);
  },
);

test.each(["plain", "transposed"])("reads a large %s segment once, in bounded chunks", async (order) => {
  const [rows, columns] = [9000, 2048];
  const lengths = [];
  const data = (_offset, length) => {
    lengths.push(length);
    return new Uint8Array(length);
  };
  await loadWeight(kernels(), { rows, columns, format: dense("f16") }, [
    { rows, data, transposed: order === "transposed" },
  ]);
  expect(lengths.reduce((a, b) => a + b)).toBe(2 * rows * columns);
  expect(Math.max(...lengths)).toBeLessThanOrEqual(17 * 2 ** 20);
});

test("reports invalid weight options and segments", async () => {
  const options = { rows: 4, columns: 32, format: quantized(4, 32) };
  const { profile } = kernels({ maxBindingBytes: 2 ** 27 }); // A GPU binds gigabytes.
  const plan = (changes) => () => weightLayout(profile, { ...options, ...changes });
  expect(plan({ format: quantized(3, 32) })).toThrow("bits must be 2, 4 or 8, got 3");
  expect(plan({ format: quantized(4, 24) })).toThrow("power of two, 16 or more, got 24");
  expect(plan({ format: quantized(4, 32, { zeroPoints: 0.5 }) })).toThrow("0.5 is not a 4-bit zero point");
  expect(plan({ rows: 5, gated: true })).toThrow("even row count, got 5");
  expect(plan({ columns: 0 })).toThrow("columns must be a positive");
  expect(plan({ columns: 2 ** 30 })).toThrow(expect.objectContaining({ code: "limit-exceeded" }));

  const data = new Uint8Array(64);
  const load = (segment) => loadWeight(kernels(), options, [segment]);
  await expect(load(createSegment(3, { data }))).rejects.toThrow("the segments have 3 rows, expected 4");
  await expect(load(createSegment(4, { data }))).rejects.toThrow("a segment has no scales");
  await expect(load(createSegment(4, { data, scales: data.subarray(60) }))).rejects.toThrow(
    "expected 16 bytes of a segment address offset 0, got 4",
  );
  await expect(load({ ...createSegment(4, { data }), transposed: true })).rejects.toThrow(
    "only a dense segment",
  );
  await expect(uploadWeight(kernels(), plan({})(), {}, [createSegment(4, { data })])).rejects.toThrow(
    '"weight0" must be a buffer',
  );
});
