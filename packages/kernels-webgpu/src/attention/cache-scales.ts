import type { Program } from "../core/program.js";

/**
 * A `groupQueryAttention` program that was made with numbers as its `cacheScales`, with other positive numbers. The
 * scales are uniforms, so the layers of a model can share one program's WGSL, which takes far longer to generate.
 */
export function replaceCacheScales<Operand extends string>(
  program: Program<Operand>,
  { key, value }: { readonly key: number; readonly value: number },
): Program<Operand> {
  const launches = program.launches.map((launch) => ({
    ...launch,
    uniforms: { ...launch.uniforms, key_factor: key, value_factor: value },
  }));
  return { ...program, launches };
}
