import { expectClose, Random } from "@longspan/testing";
import {
  createPoisonedBuffer,
  DEVICE_KINDS,
  downloadBuffer,
  openDevice,
  submitPass,
  uploadBuffer,
} from "@longspan/testing/gpu";
import { expect, test } from "vitest";
import { createFloatElement } from "./floats.js";
import { flatGroup } from "./grid.js";
import { Kernels } from "./kernels.js";
import { createLaunch } from "./launch.js";
import { createWorkgroupReduction } from "./reduce.js";

test.each(DEVICE_KINDS)("sums rows over a grid past 65535 on the %s device", async (kind) => {
  const device = await openDevice(kind);
  const kernels = new Kernels(device);
  const rows = 65_539;
  const launch = createLaunch("row-sum", rows, {
    read: { x: [createFloatElement("f32", 1), "x"] },
    write: { y: ["f32", "y"] },
    uniforms: { u32: { row_count: rows } },
    constants: { WORKGROUP_SIZE: 32 },
    imports: [flatGroup, createWorkgroupReduction(kernels.profile, "sum")],
    source: `
      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
              @builtin(local_invocation_index) local_index: u32) {
        let row = flat_group(id, count);
        if (row >= u.row_count) { return; }
        let sum = workgroup_sum_f32(load_x(row * WORKGROUP_SIZE + local_index), local_index);
        if (local_index == WORKGROUP_SIZE - 1u) { y[row] = sum; }
      }`,
  });
  const data = new Random(1).floats(rows * 32);
  const operands = { x: uploadBuffer(device, data), y: createPoisonedBuffer(device, rows * 4) };

  await submitPass(device, (pass) =>
    kernels.bind({ launches: [launch], scratchBytes: 0 }, operands).record(pass),
  );

  const sums = new Float32Array(await downloadBuffer(device, operands.y));
  const expected = Array.from({ length: rows }, (_, row) =>
    data.subarray(row * 32, row * 32 + 32).reduce((a, b) => a + b),
  );
  expectClose(sums.subarray(0, rows), expected);
  expect(sums[rows]).toBeNaN();
  device.destroy();
});
