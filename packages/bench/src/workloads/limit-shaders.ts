// Shaders that do nothing but read, or nothing but multiply and add. Adapters differ in which is fastest.

/** Every invocation of `workgroupCount × workgroupSize` writes one u32 to `result`. Their sum verifies the work. */
export interface LimitShader {
  source: string;
  workgroupSize: number;
  workgroupCount: number;
}

/** `coalesced` suits a GPU. In `runs` each thread reads a separate range; in `uniform` a workgroup shares one. */
export const READ_PATTERNS = ["coalesced", "runs", "uniform"] as const;
export type ReadPattern = (typeof READ_PATTERNS)[number];
const UNROLL = 8;

function unrollLoop(line: (index: number) => string): string {
  return Array.from({ length: UNROLL }, (_, index) => line(index)).join("\n");
}

function createShaderSource(workgroupSize: number, body: string): string {
  return /* wgsl */ `
    @group(0) @binding(0) var<storage> data: array<vec4u>;
    @group(0) @binding(1) var<storage, read_write> result: array<u32>;
    @compute @workgroup_size(${workgroupSize})
    fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local_index: u32) {
      ${body}
    }`;
}

/** Sums every word of `bytes`. */
export function createReadShader(pattern: ReadPattern, bytes: number): LimitShader {
  const { workgroupSize, loadCount, first, stride, isCounted } = {
    coalesced: {
      workgroupSize: 256,
      loadCount: 32,
      first: "group.x * 256u * LOADS + local_index",
      stride: 256,
      isCounted: "true",
    },
    // Runs whose length is a power of two would collide in a CPU's cache.
    runs: {
      workgroupSize: 8,
      loadCount: 1056,
      first: "(group.x * 8u + local_index) * LOADS",
      stride: 1,
      isCounted: "true",
    },
    uniform: {
      workgroupSize: 8,
      loadCount: 8192,
      first: "group.x * LOADS",
      stride: 1,
      isCounted: "local_index == 0u",
    },
  }[pattern];
  const body = /* wgsl */ `
    const LOADS = ${loadCount}u;
    let first = ${first};
    var sum = vec4u();
    for (var i = 0u; i < LOADS; i += ${UNROLL}u) {
      ${unrollLoop((k) => `sum += data[first + (i + ${k}u) * ${stride}u];`)}
    }
    result[group.x * ${workgroupSize}u + local_index] = select(0u, sum.x + sum.y + sum.z + sum.w, ${isCounted});`;
  const loadsPerGroup = pattern === "uniform" ? loadCount : loadCount * workgroupSize;
  return {
    source: createShaderSource(workgroupSize, body),
    workgroupSize,
    workgroupCount: bytes / 16 / loadsPerGroup,
  };
}

const STEP_COUNT = 16384;

/** Does `count` multiply-adds, in `chainCount` independent chains on each thread. `data` holds ones, so each adds 1. */
export function createArithmeticShader(chainCount: number, count: number): LimitShader {
  const workgroupSize = 64;
  const names = Array.from({ length: chainCount }, (_, chain) => `x${chain}`);
  const body = /* wgsl */ `
    let factor = f32(data[local_index].x);
    let term = f32(data[local_index].y);
    ${names.map((x, chain) => `var ${x} = f32(data[local_index + ${chain}u].z) - 1.0;`).join("\n")}
    for (var i = 0u; i < ${STEP_COUNT}u; i += ${4 * UNROLL}u) {
      ${unrollLoop(() =>
        names
          .map((x) => `${x} = fma(${x}, factor, term);`)
          .join("")
          .repeat(4),
      )}
    }
    result[group.x * ${workgroupSize}u + local_index] = u32(${names.join(" + ")});`;
  return {
    source: createShaderSource(workgroupSize, body),
    workgroupSize,
    workgroupCount: Math.floor(count / (STEP_COUNT * chainCount * workgroupSize)),
  };
}
