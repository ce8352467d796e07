/** `line(0)` to `line(count - 1)`, joined. Unlike a WGSL loop over an array, it keeps values in registers everywhere. */
export function unroll(count: number, line: (index: number) => string, separator = "\n"): string {
  return Array.from({ length: count }, (_, index) => line(index)).join(separator);
}

/** WGSL that runs `body` with the u32 `index` from 0 to `count - 1`. */
export type Repeat = (index: string, count: number, body: string) => string;

export const repeatUnrolled: Repeat = (index, count, body) =>
  unroll(count, (i) => `{ const ${index} = ${i}u; ${body} }`);

/** The bound adds the uniform `u.zero`, so that the compiler cannot unroll the loop. */
export const repeatInLoop: Repeat = (index, count, body) =>
  `for (var ${index} = 0u; ${index} < ${count}u + u.zero; ${index}++) { ${body} }`;
