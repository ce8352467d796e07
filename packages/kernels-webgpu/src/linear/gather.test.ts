import { expectClose, Random } from "@longspan/testing";
import { uploadBuffer } from "@longspan/testing/gpu";
import { describe, expect, test } from "vitest";
import { runFloats, TARGETS, useTarget } from "../../test/targets.js";
import { dense, FORMATS, randomWeight } from "../../test/weights.js";
import { gatherRows } from "./gather.js";

async function checkGather(kernels, options, indices) {
  const { rows, columns } = options;
  const { layout, buffers, values } = await randomWeight(kernels, new Random(columns), options);
  const program = gatherRows(kernels.profile, { weight: layout, count: indices.length });
  const operands = { ...buffers, indices: uploadBuffer(kernels.device, Int32Array.from(indices)) };

  const { y } = await runFloats(kernels, program, operands, { y: indices.length * columns });

  const expected = indices.flatMap((index) => {
    const row = index < 0 ? index + rows : index;
    return row < 0 || row >= rows ? Array(columns).fill(0) : values.slice(row * columns, (row + 1) * columns);
  });
  expectClose(y, expected, 1e-6);
  return program;
}

describe.each(TARGETS)("on the $device device, as $kind", (target) => {
  const kernels = useTarget(target);
  const columns = [64, 77, 1, 130, 33, 256][target.index];

  test.each(FORMATS)("picks rows across shards, from the end, and zeros out of range: %j", async (format) => {
    const indices = [0, 600, 301, -1, -601, 601, -602, 2 ** 31 - 1, -(2 ** 31), 7, 7];
    const program = await checkGather(
      kernels({ maxBindingBytes: Math.max(4096, 48 * columns) }),
      { rows: 601, columns, format },
      indices,
    );
    expect(program.launches.length).toBeGreaterThan(1);
  });
});

describe("at scale", () => {
  const kernels = useTarget(TARGETS[0]);

  test("supports a grid above 65535", async () => {
    await checkGather(
      kernels(),
      { rows: 9, columns: 3, format: dense("bf16") },
      new Random(1).integers(65_539, 9),
    );
  });
});
