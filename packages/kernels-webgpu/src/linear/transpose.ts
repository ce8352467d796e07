import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import { ceilDiv } from "../core/math.js";
import type { Program } from "../core/program.js";
import type { ShaderModule } from "../core/shader-module.js";
import { getValueBits, getValuesPerChunk } from "./format.js";
import type { ShardRange, WeightLayout, WeightOperand } from "./layout.js";

const WORKGROUP_SIZE = 64;

/** Moves `count` columns of a dense weight, from `first` on, out of `staging` [count, rows] into the shards. */
export function transposeChunk(
  layout: WeightLayout,
  ranges: readonly ShardRange[],
  columnRange: { first: number; count: number; rows: number },
): Program<"staging" | WeightOperand> {
  const bits = getValueBits(layout.format);
  const transpose: ShaderModule<"staging"> = {
    read: { staging: ["u32", "staging"] },
    constants: { WORKGROUP_SIZE, BITS: bits, PER_WORD: 32 / bits },
    imports: [flatGroup],
    source: /* wgsl */ `
      fn load_value(row: u32, column: u32) -> u32 {
        let i = column * u.stride + u.source + row;
        return select(0u, extractBits(staging[i / PER_WORD], i % PER_WORD * BITS, BITS), column < u.column_count);
      }
      fn pack_word(row: u32, word: u32) -> u32 {
        if (PER_WORD == 1u) { return load_value(row, word); }
        return load_value(row, 2u * word) | (load_value(row, 2u * word + 1u) << 16u);
      }
      @compute @workgroup_size(WORKGROUP_SIZE)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
              @builtin(local_invocation_index) local_index: u32) {
        let group = flat_group(id, count);
        let row = group / u.chunk_count * WORKGROUP_SIZE + local_index;
        let chunk = group % u.chunk_count;
        if (row >= u.row_count) { return; }
        let w = 4u * chunk;
        data[u.first + row * u.row_chunks + chunk] =
          vec4u(pack_word(row, w), pack_word(row, w + 1u), pack_word(row, w + 2u), pack_word(row, w + 3u));
      }`,
  };
  const perChunk = getValuesPerChunk(layout.format);
  const rowChunks = layout.sections[0].rowBytes / 16;
  // The last chunk also fills the rows' padding with zeros.
  const isLast = columnRange.first + columnRange.count === layout.columns;
  const chunks = isLast ? rowChunks - columnRange.first / perChunk : columnRange.count / perChunk;
  const launches = ranges.map(({ shard, segmentRow, shardRow, rows }) =>
    createLaunch<"staging" | WeightOperand>("weight-transpose", ceilDiv(rows, WORKGROUP_SIZE) * chunks, {
      imports: [transpose],
      write: { data: shard.slices.data && ["vec4u", shard.slices.data] },
      uniforms: {
        u32: {
          column_count: columnRange.count,
          stride: columnRange.rows,
          chunk_count: chunks,
          row_chunks: rowChunks,
          source: segmentRow,
          first: shardRow * rowChunks + columnRange.first / perChunk,
          row_count: rows,
        },
      },
    }),
  );
  return { launches, scratchBytes: 0 };
}
