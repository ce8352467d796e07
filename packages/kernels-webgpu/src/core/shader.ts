import type { Kernel, Launch } from "./program.js";

// Everything that is derived from a kernel's declarations: its WGSL, its layout and its uniform bytes.

const COMPUTE_STAGE = 0x4; // GPUShaderStage is not a global in Node.

/**
 * The complete WGSL of a kernel, which is also the cache key of its pipeline.
 *
 * @param writable - Whether each binding is declared `read_write`. `Kernels.bind` also sets it for a binding that is
 * only read but shares its buffer with a written one.
 */
export function getShaderSource(
  kernel: Kernel,
  writable: readonly boolean[] = kernel.bindings.map(({ access }) => access === "write"),
): string {
  const lines = kernel.bindings.map(
    ({ name, type }, index) =>
      `@group(0) @binding(${index + 1}) var<storage, ${writable[index] ? "read_write" : "read"}> ${name}: array<${type}>;`,
  );
  if (kernel.uniforms.length > 0) {
    lines.push(
      `struct Uniforms { ${kernel.uniforms.map(({ name, type }) => `${name}: ${type}`).join(", ")} }`,
      "@group(0) @binding(0) var<uniform> u: Uniforms;",
    );
  }
  return `${kernel.body}\n${lines.join("\n")}`;
}

export function createLayoutEntries(writable: readonly boolean[]): GPUBindGroupLayoutEntry[] {
  const types = writable.map((isWritable) => (isWritable ? "storage" : "read-only-storage"));
  return (["uniform", ...types] as const).map((type, binding) => ({
    binding,
    visibility: COMPUTE_STAGE,
    buffer: { type },
  }));
}

export function getUniformBytes(kernel: Kernel): number {
  return kernel.uniforms.reduce((bytes, { type }) => bytes + (type.startsWith("vec4") ? 16 : 4), 0);
}

export function packUniforms({ kernel, uniforms }: Launch, target: DataView): void {
  let offset = 0;
  for (const { name, type } of kernel.uniforms) {
    const values = uniforms[name];
    for (const value of typeof values === "object" ? values : [values]) {
      if (type === "f32") target.setFloat32(offset, value, true);
      else target.setUint32(offset, value, true); // Wraps, so it also writes an i32.
      offset += 4;
    }
  }
}
