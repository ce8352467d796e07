import { checkOptionNames, type Schema } from "../core/arguments.js";
import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import { ceilDiv } from "../core/math.js";
import type { Program } from "../core/program.js";

export interface BatchedMatmulOptions {
  batch: number;
  rows: number;
  depth: number;
  columns: number;
}

const OPTIONS: Schema<BatchedMatmulOptions> = { batch: true, rows: true, depth: true, columns: true };

const SIDE = 8;
const TILE = 4 * SIDE;

/**
 * y[batch, rows, columns] = a[batch, rows, depth] · b[batch, depth, columns] in f32, for two activations;
 * `linear` is the kernel for weights. A workgroup makes a 32×32 tile of y, 4×4 in each thread.
 */
export function batchedMatmul(options: BatchedMatmulOptions): Program<"a" | "b" | "y"> {
  checkOptionNames("batched-matmul", options, OPTIONS);
  const { batch, rows, depth, columns } = options;
  const [tilesM, tilesN] = [ceilDiv(rows, TILE), ceilDiv(columns, TILE)];
  const launch = createLaunch<"a" | "b" | "y">("batched-matmul", batch * tilesM * tilesN, {
    read: { a: ["f32", "a"], b: ["f32", "b"] },
    write: { y: ["f32", "y"] },
    uniforms: {
      u32: {
        batch_size: batch,
        row_count: rows,
        depth,
        column_count: columns,
        tiles_m: tilesM,
        tiles_n: tilesN,
      },
    },
    constants: { SIDE, TILE },
    imports: [flatGroup],
    source: /* wgsl */ `
      var<workgroup> a_tile: array<array<vec4f, SIDE>, SIDE>; // [k][four rows]
      var<workgroup> b_tile: array<array<vec4f, SIDE>, SIDE>; // [k][four columns]

      @compute @workgroup_size(SIDE, SIDE)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) groups: vec3u,
              @builtin(local_invocation_id) local_id: vec3u) {
        let tile = flat_group(id, groups);
        let item = tile / (u.tiles_m * u.tiles_n);
        if (item >= u.batch_size) { return; }
        let row = tile / u.tiles_n % u.tiles_m * TILE + local_id.y * 4u + vec4u(0, 1, 2, 3);
        let column = tile % u.tiles_n * TILE + local_id.x * 4u + vec4u(0, 1, 2, 3);

        // Rows and columns out of bounds compute values that are not stored.
        var sums = mat4x4f();
        for (var start = 0u; start < u.depth; start += SIDE) {
          let in_a = (item * u.row_count + row) * u.depth + start + local_id.x;
          let in_b = (item * u.depth + start + local_id.y) * u.column_count + column;
          a_tile[local_id.x][local_id.y] = vec4f(a[in_a.x], a[in_a.y], a[in_a.z], a[in_a.w]);
          b_tile[local_id.y][local_id.x] = vec4f(b[in_b.x], b[in_b.y], b[in_b.z], b[in_b.w]);
          workgroupBarrier();
          for (var k = 0u; k < min(SIDE, u.depth - start); k++) {
            let left = a_tile[k][local_id.y];
            let right = b_tile[k][local_id.x];
            sums += mat4x4f(left.x * right, left.y * right, left.z * right, left.w * right);
          }
          workgroupBarrier();
        }
        for (var i = 0u; i < 4u && row[i] < u.row_count; i++) {
          for (var j = 0u; j < 4u && column[j] < u.column_count; j++) {
            y[(item * u.row_count + row[i]) * u.column_count + column[j]] = sums[i][j];
          }
        }
      }`,
  });
  return { launches: [launch], scratchBytes: 0 };
}
