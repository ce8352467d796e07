import { describe, expect, test } from "vitest";
import { TARGETS, useTarget } from "../../test/targets.js";
import { replaceCacheScales } from "./cache-scales.js";
import { groupQueryAttention } from "./group-query-attention.js";

function describeLaunches({ launches }) {
  return launches.map(({ kernel, uniforms }) => [
    kernel.body,
    kernel.uniforms.map(({ name }) => uniforms[name]),
  ]);
}

describe.each(TARGETS)("on the $device device with $kind parameters", (target) => {
  const kernels = useTarget(target);

  test.each([1, 70])("replacing the scales gives the program made with them, for %i tokens", (tokens) => {
    const shape = {
      batch: 1,
      tokens,
      heads: 4,
      kvHeads: 2,
      headSize: 64,
      totalLength: 1024,
      cacheType: "f16",
    };
    const createProgram = (cacheScales) => groupQueryAttention(kernels().profile, { ...shape, cacheScales });
    const scales = { key: 16, value: 1 / 256 };
    const unscaled = createProgram({ key: 1, value: 1 });
    const expected = describeLaunches(createProgram(scales));
    expect(describeLaunches(unscaled)).not.toEqual(expected);
    expect(describeLaunches(replaceCacheScales(unscaled, scales))).toEqual(expected);
  });
});
