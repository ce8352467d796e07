import { getTuning } from "../core/default-tuning.js";
import { createFloatElement } from "../core/floats.js";
import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import { ceilDiv } from "../core/math.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Launch } from "../core/program.js";
import type { ShaderModule } from "../core/shader-module.js";
import type { Indexer, IndexerOperand } from "./options.js";
import { bindRowsForRead, getOperandRows } from "./rows.js";

export interface NormRotateOptions<Operand extends string> {
  readonly name: string;
  readonly weight: "queryNorm" | "keyNorm";
  /** The maximum number of vectors in each batch. */
  readonly perBatch: number;
  /**
   * Defines, for a `Vector {batch, index}`: `is_in_range(v) -> bool`, `load_vector(v, vec4_index) -> vec4f`,
   * `get_position(v) -> u32` and `store_vector(v, vec4_index, value)`.
   */
  readonly vectors: ShaderModule<Operand>;
}

const MAX_SHARED_VEC4S = 768; // 12 KB of workgroup memory.

/**
 * store(rotate(norm(load))), for queries, block keys and entries. A group of threads stages one vector
 * in workgroup memory, since a channel's paired channel may belong to another thread.
 */
export function createNormRotateLaunch<Operand extends string>(
  profile: DeviceProfile,
  indexer: Indexer,
  { name, weight, perBatch, vectors }: NormRotateOptions<Operand>,
): Launch<Operand | IndexerOperand> {
  const { batch, headSize, epsilon, types } = indexer;
  const vec4Count = ceilDiv(headSize, 4);
  // On a GPU adjacent threads read adjacent vec4s. On a CPU they read the same vec4 of different vectors.
  const { vectorThreads, vectorCount } = getTuning(profile).indexerNorm;
  const vectorsPerWorkgroup = Math.min(vectorCount, Math.floor(MAX_SHARED_VEC4S / vec4Count));
  const groupCount = ceilDiv(perBatch, vectorsPerWorkgroup);
  return createLaunch<Operand | IndexerOperand>(name, batch * groupCount, {
    read: { weight: bindRowsForRead(getOperandRows(weight, types.weights, 1, headSize)) },
    uniforms: { u32: { batch_size: batch, group_count: groupCount }, f32: { epsilon } },
    constants: {
      D: headSize,
      HEAD_DIM_VEC4: vec4Count,
      THREADS_PER_VECTOR: vectorThreads,
      VECTOR_COUNT: vectorsPerWorkgroup,
    },
    imports: [flatGroup, vectors, createRotationModule(indexer)],
    source: /* wgsl */ `
      struct Vector { batch: u32, index: u32 }
      var<workgroup> shared_vectors: array<vec4f, VECTOR_COUNT * HEAD_DIM_VEC4>;
      var<workgroup> squares: array<f32, VECTOR_COUNT * THREADS_PER_VECTOR>;

      @compute @workgroup_size(VECTOR_COUNT * THREADS_PER_VECTOR)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u,
              @builtin(local_invocation_index) local_index: u32) {
        let group = flat_group(id, grid);
        if (group >= u.batch_size * u.group_count) { return; }
        let vector_index = local_index / THREADS_PER_VECTOR;
        let vector_thread = local_index % THREADS_PER_VECTOR;
        let v = Vector(group / u.group_count, group % u.group_count * VECTOR_COUNT + vector_index);
        let is_active = is_in_range(v);
        if (is_active) {
          var sum = 0f;
          for (var vec4_index = vector_thread; vec4_index < HEAD_DIM_VEC4; vec4_index += THREADS_PER_VECTOR) {
            let x = load_vector(v, vec4_index);
            sum += dot(x, x);
            shared_vectors[vector_index * HEAD_DIM_VEC4 + vec4_index] = x * read_weight(0u, vec4_index);
          }
          squares[local_index] = sum;
        }
        workgroupBarrier();
        if (!is_active) { return; }

        var sum = 0f;
        for (var i = 0u; i < THREADS_PER_VECTOR; i++) { sum += squares[vector_index * THREADS_PER_VECTOR + i]; }
        let inverse_rms = inverseSqrt(sum / f32(D) + u.epsilon);
        let table_row = v.batch * u.table_batch + min(get_position(v), u.last_position);
        for (var vec4_index = vector_thread; vec4_index < HEAD_DIM_VEC4; vec4_index += THREADS_PER_VECTOR) {
          store_vector(v, vec4_index, rotate(vector_index * HEAD_DIM_VEC4, vec4_index, table_row) * inverse_rms);
        }
      }

      // Channels of the staged vector at \`start\`.
      fn load_channels(start: u32, channels: vec4u) -> vec4f {
        let d = min(channels, vec4u(D - 1u));
        let address = start + d / 4u;
        return vec4f(shared_vectors[address.x][d.x % 4u], shared_vectors[address.y][d.y % 4u],
                     shared_vectors[address.z][d.z % 4u], shared_vectors[address.w][d.w % 4u]);
      }`,
  });
}

/** Defines `rotate(start, vec4_index, table_row) -> vec4f`. */
function createRotationModule({ policy, rotary, batch, types }: Indexer): ShaderModule<IndexerOperand> {
  const { positions, width, perBatch } = rotary;
  const bindTable = (name: "cos" | "sin"): ReturnType<typeof bindRowsForRead<IndexerOperand>> => {
    const rows = getOperandRows(name, types.tables, (perBatch ? batch : 1) * positions, width);
    return policy === "qsa" ? bindRowsForRead(rows) : [createFloatElement(types.tables, 1), rows.slice];
  };
  return {
    read: { cosines: bindTable("cos"), sines: bindTable("sin") },
    uniforms: { u32: { table_batch: perBatch ? positions : 0, last_position: positions - 1 } },
    constants: { R: width },
    source: policy === "qsa" ? LEADING_HALVES : TRAILING_PAIRS,
  };
}

/** The first R channels; channel i pairs with i + R/2, and each has its own column of the tables. */
const LEADING_HALVES = /* wgsl */ `
  fn rotate(start: u32, vec4_index: u32, table_row: u32) -> vec4f {
    let x = shared_vectors[start + vec4_index];
    if (4u * vec4_index >= R) { return x; }
    let d = 4u * vec4_index + vec4u(0u, 1u, 2u, 3u);
    let paired = select(vec4f(1.0), vec4f(-1.0), d < vec4u(R / 2u)) * load_channels(start, (d + R / 2u) % R);
    let y = x * read_cosines(table_row, vec4_index) + paired * read_sines(table_row, vec4_index);
    return select(x, y, d < vec4u(R));
  }`;

/** The last 2R channels, in adjacent pairs that share a column. */
const TRAILING_PAIRS = /* wgsl */ `
  fn rotate(start: u32, vec4_index: u32, table_row: u32) -> vec4f {
    const FIRST = D - 2u * R;
    let x = shared_vectors[start + vec4_index];
    if (4u * vec4_index + 4u <= FIRST) { return x; }
    let d = 4u * vec4_index + vec4u(0u, 1u, 2u, 3u);
    let i = min(d - FIRST, vec4u(2u * R - 1u));
    let address = table_row * R + i / 2u;
    let c = vec4f(load_cosines(address.x), load_cosines(address.y), load_cosines(address.z), load_cosines(address.w));
    let s = vec4f(load_sines(address.x), load_sines(address.y), load_sines(address.z), load_sines(address.w));
    let paired = select(vec4f(1.0), vec4f(-1.0), i % 2u == vec4u()) * load_channels(start, FIRST + (i ^ vec4u(1u)));
    return select(x, x * c + paired * s, (d >= vec4u(FIRST)) & (d < vec4u(D)));
  }`;
