import { checkOptionNames, type Schema } from "../core/arguments.js";
import { KernelError } from "../core/error.js";
import { createLaunch } from "../core/launch.js";
import type { Program } from "../core/program.js";
import { countElementWorkgroups, forEachElement, WORD_TYPES, type WordType } from "./grid.js";
import { getFormula } from "./operations.js";

/** `data` is [outer, ...axes, inner], `slices` is [outer, tuples, inner], and each tuple has one index per axis. */
export interface IndexedCopyOptions {
  direction: "gather" | "scatter";
  outer: number;
  /** At most four. */
  axes: readonly number[];
  inner: number;
  tuples: number;
  /** Whether `indices` is [tuples, axes], or [outer, tuples, axes]. */
  indices: "shared" | "per-outer";
  /** For a scatter: combines each value with the one in `data`, atomically and in any order. */
  reduction?: { operation: "Add" | "Mul" | "Max" | "Min"; type: WordType };
}

const OPTIONS: Schema<IndexedCopyOptions> = {
  direction: { gather: true, scatter: true },
  outer: true,
  axes: true,
  inner: true,
  tuples: true,
  reduction: { operation: { Add: true, Mul: true, Max: true, Min: true }, type: WORD_TYPES },
  indices: { shared: true, "per-outer": true },
};

/**
 * Copies 32-bit values between `slices[o, t, :]` and `data[o, ...indices[t], :]`. A negative index counts
 * from the end. One that is out of range gathers zeros, and scatters nothing.
 */
export function indexedCopy(options: IndexedCopyOptions): Program<"data" | "indices" | "slices"> {
  checkOptionNames("indexed-copy", options, OPTIONS);
  const { direction, outer, axes, inner, tuples, reduction } = options;
  if (reduction && direction === "gather")
    throw new KernelError("invalid-argument", "gather: only a scatter takes a reduction.");
  if (axes.length > 4) {
    throw new KernelError("limit-exceeded", `${direction}: ${axes.length} indexed axes; the limit is 4.`);
  }
  const [source, target] =
    direction === "gather" ? (["data", "slices"] as const) : (["slices", "data"] as const);
  const move = {
    gather: "slices[i] = select(0u, data[address], is_inside);",
    scatter: reduction
      ? /* wgsl */ `
        while (is_inside) {
          let old = atomicLoad(&data[address]);
          let a = bitcast<${reduction.type}>(old);
          let b = bitcast<${reduction.type}>(slices[i]);
          let combined = bitcast<u32>(${getFormula(reduction.operation, reduction.type)});
          if (atomicCompareExchangeWeak(&data[address], old, combined).exchanged) { break; }
        }`
      : "if (is_inside) { data[address] = slices[i]; }",
  };
  const count = outer * tuples * inner;
  const launch = createLaunch<"data" | "indices" | "slices">(direction, countElementWorkgroups(count), {
    read: { [source]: ["u32", source], indices: ["i32", "indices"] },
    write: { [target]: [reduction ? "atomic<u32>" : "u32", target] },
    uniforms: {
      u32: {
        count,
        inner,
        tuple_count: tuples,
        index_rows: options.indices === "shared" ? tuples : outer * tuples,
        rank: axes.length,
      },
      vec4u: { sizes: [0, 1, 2, 3].map((axis) => axes[axis] ?? 1) },
    },
    imports: [forEachElement],
    source: /* wgsl */ `
      fn each(i: u32) {
        let slice_index = i / u.inner;
        var row = slice_index / u.tuple_count;
        var is_inside = true;
        for (var axis = 0u; axis < u.rank; axis++) {
          let size = i32(u.sizes[axis]);
          let index = indices[slice_index % u.index_rows * u.rank + axis];
          is_inside = is_inside && index >= -size && index < size;
          row = row * u32(size) + u32(select(index, index + size, index < 0));
        }
        let address = row * u.inner + i % u.inner;
        ${move[direction]}
      }`,
  });
  return { launches: [launch], scratchBytes: 0 };
}
