import { getTuning } from "../core/default-tuning.js";
import { KernelError } from "../core/error.js";
import { flatGroup } from "../core/grid.js";
import { createLaunch } from "../core/launch.js";
import { ceilDiv } from "../core/math.js";
import type { DeviceProfile } from "../core/profile.js";
import type { Launch, ScratchLayout, Slice } from "../core/program.js";
import type { ShaderModule } from "../core/shader-module.js";
import { collectTopK, createTopKSort } from "./collect-sort.js";
import { orderedKeys } from "./keys.js";
import { workgroupUniform } from "./workgroup-uniform.js";

/** The maximum k. */
export const MAX_TOP_K = 65_536;

/** Two copies of this many fit workgroup memory together with the histogram. */
const MAX_SHARED_TOP_K = 512;

/** The maximum number of candidates that one workgroup reads, unless k is large. */
const MAX_SEGMENT_SIZE = 8192;

export interface TopKOptions<Operand extends string> {
  readonly name: string;
  readonly rowCount: number;
  readonly stride: number;
  readonly k: number;
  /** f32 [rows, stride]. */
  readonly scores: Slice<Operand>;
  /** u32 [rows]: how many scores at the start of each row are candidates. If omitted, all are. */
  readonly counts?: Slice<Operand>;
  /**
   * Defines `emit(row, count, local_index)`, which each of the `WORKGROUP_SIZE` threads runs. It may call
   * `top_k_index(rank) -> u32` and `top_k_score(rank) -> f32` for rank < count, and may use five bindings.
   */
  readonly emitter: ShaderModule<Operand>;
}

/** The candidates of one level: scores at first, and then the top-k entries of the level before. */
interface Level<Operand extends string> {
  readonly kind: "scores" | "entries";
  readonly values: Slice<Operand>;
  readonly counts: Slice<Operand> | undefined;
  readonly rowCount: number;
  readonly stride: number;
  readonly k: number;
  readonly workgroupSize: number;
}

/**
 * The top k of each row, by descending score and then ascending index. While a row is longer than a segment, each
 * segment's top-k entries are found in parallel and make the next, shorter row. One workgroup then selects and sorts.
 */
export function createTopKLaunches<Operand extends string>(
  profile: DeviceProfile,
  scratch: ScratchLayout,
  options: TopKOptions<Operand>,
): Launch<Operand>[] {
  const { name, rowCount, stride, scores, counts, emitter } = options;
  const k = Math.min(options.k, stride);
  if (k > MAX_TOP_K) {
    throw new KernelError("limit-exceeded", `${name}: k is ${k}; the limit is ${MAX_TOP_K}.`);
  }
  const workgroupSize = k <= MAX_SHARED_TOP_K ? getTuning(profile).selectWorkgroupSize : 256;
  const segmentSize = Math.max(MAX_SEGMENT_SIZE, 4 * k);
  const launches: Launch<Operand>[] = [];
  let level: Level<Operand> = { kind: "scores", values: scores, counts, rowCount, stride, k, workgroupSize };
  while (level.stride > segmentSize) {
    const segmentCount = ceilDiv(level.stride, segmentSize);
    const [topKEntries, topKCounts] = [
      scratch.reserve(rowCount * segmentCount * k * 8),
      scratch.reserve(rowCount * 4),
    ];
    launches.push(
      createLaunch(`${name}-narrow`, rowCount * segmentCount, {
        write: { top_k: ["vec2u", topKEntries], top_k_counts: ["u32", topKCounts] },
        uniforms: { u32: { segment_size: segmentSize, segment_count: segmentCount } },
        imports: [createCandidateModule(level)],
        source: NARROW,
      }),
    );
    level = { ...level, kind: "entries", values: topKEntries, counts: topKCounts, stride: segmentCount * k };
  }
  const imports = [createCandidateModule(level), createSortBufferModule(scratch, rowCount, k), emitter];
  return [...launches, createLaunch(name, rowCount, { imports, source: RANK })];
}

const CANDIDATES = {
  scores: /* wgsl */ `
    fn candidate_key(i: u32) -> u32 { return ordered_key(candidates[i]); }
    fn candidate_id(i: u32) -> u32 { return i % u.stride; }`,
  entries: /* wgsl */ `
    fn candidate_key(i: u32) -> u32 { return candidates[i].x; }
    fn candidate_id(i: u32) -> u32 { return candidates[i].y; }`,
};

function createCandidateModule<Operand extends string>(level: Level<Operand>): ShaderModule<Operand> {
  const { kind, values, counts, rowCount, stride, k, workgroupSize } = level;
  return {
    read: {
      candidates: [kind === "scores" ? "f32" : "vec2u", values],
      ...(counts && { counts: ["u32", counts] }),
    },
    uniforms: { u32: { row_count: rowCount, stride, k } },
    constants: { WORKGROUP_SIZE: workgroupSize },
    imports: [orderedKeys, workgroupUniform, collectTopK, flatGroup],
    source: /* wgsl */ `
      ${CANDIDATES[kind]}
      fn candidate_count(row: u32, local_index: u32) -> u32 {
        return ${counts ? "workgroup_uniform(min(counts[row], u.stride), local_index)" : "u.stride"};
      }`,
  };
}

/** Declares `top_k`, and `get_sort_base(row)`, where a row's 2k of them start. */
function createSortBufferModule(scratch: ScratchLayout, rowCount: number, k: number): ShaderModule<never> {
  if (k > MAX_SHARED_TOP_K) {
    return {
      write: { top_k: ["vec2u", scratch.reserve(rowCount * 2 * k * 8)] },
      imports: [createTopKSort("storage")],
      source: "fn get_sort_base(row: u32) -> u32 { return row * 2u * u.k; }",
    };
  }
  return {
    imports: [createTopKSort("workgroup")],
    source: /* wgsl */ `
      var<workgroup> top_k: array<vec2u, ${2 * MAX_SHARED_TOP_K}>;
      fn get_sort_base(row: u32) -> u32 { return 0u; }`,
  };
}

const NARROW = /* wgsl */ `
  @compute @workgroup_size(WORKGROUP_SIZE)
  fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u,
          @builtin(local_invocation_index) local_index: u32) {
    let group = flat_group(id, grid);
    let row = group / u.segment_count;
    if (row >= u.row_count) { return; }
    let count = candidate_count(row, local_index);
    let first = group % u.segment_count * u.segment_size;
    if (first == 0u && local_index == 0u) {
      top_k_counts[row] = count / u.segment_size * u.k + min(count % u.segment_size, u.k);
    }
    if (first >= count) { return; }
    let start = row * u.stride;
    collect_top_k(start + first, start + min(first + u.segment_size, count), u.k, group * u.k, local_index);
  }`;

const RANK = /* wgsl */ `
  var<private> sorted_start: u32;
  fn top_k_index(rank: u32) -> u32 { return top_k[sorted_start + rank].y; }
  fn top_k_score(rank: u32) -> f32 { return key_value(top_k[sorted_start + rank].x); }

  @compute @workgroup_size(WORKGROUP_SIZE)
  fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u,
          @builtin(local_invocation_index) local_index: u32) {
    let row = flat_group(id, grid);
    if (row >= u.row_count) { return; }
    let count = candidate_count(row, local_index);
    collect_top_k(row * u.stride, row * u.stride + count, u.k, get_sort_base(row), local_index);
    sorted_start = sort_top_k(get_sort_base(row), min(count, u.k), local_index);
    emit(row, min(count, u.k), local_index);
  }`;
