import { checkOperandNames } from "./arguments.js";
import { KernelError } from "./error.js";
import { roundUp } from "./math.js";
import { type DeviceProfile, profileOf } from "./profile.js";
import type { Kernel, Launch, Program } from "./program.js";
import { createLayoutEntries, getShaderSource, getUniformBytes, packUniforms } from "./shader.js";

/** A buffer, or a range of one whose offset meets the device's `minStorageBufferOffsetAlignment`. */
export type BufferRange = GPUBuffer | GPUBufferBinding;

/** A program's buffers by name. Provide those that its options require. */
export type Operands<Operand extends string = string> = {
  readonly [Name in Operand | "scratch"]?: BufferRange;
};

export interface Call<Operand extends string = string> {
  readonly program: Program<Operand>;
  readonly operands: Operands<Operand>;
}

/** One dispatch, ready to record. */
export interface Dispatch {
  readonly name: string;
  readonly pipeline: GPUComputePipeline;
  /** The index of its call among those passed to `bindAll`. */
  readonly callIndex: number;
  record(pass: GPUComputePassEncoder): void;
  /** Records a single workgroup, whose results are unused: some drivers finish compiling at the first dispatch. */
  warmUp(pass: GPUComputePassEncoder): void;
}

/** Programs bound to buffers. It owns one small uniform buffer and none of the operands. */
export interface BoundProgram {
  readonly dispatches: readonly Dispatch[];
  /** Records every dispatch and creates nothing. It can be called repeatedly. */
  record(pass: GPUComputePassEncoder): void;
  dispose(): void;
}

interface ResolvedLaunch {
  launch: Launch;
  callIndex: number;
  ranges: GPUBufferBinding[];
  writable: boolean[];
  source: string;
}

const UNIFORM_USAGE = 0x40; // GPUBufferUsage is not a global in Node.

/** Compiles programs for one device and binds them to buffers. It never submits or waits for the queue. */
export class Kernels {
  readonly profile: DeviceProfile;
  readonly #pipelines = new Map<string, { pipeline: GPUComputePipeline; layout: GPUBindGroupLayout }>();
  /** One string for all the calls of a kernel, so that it is built and hashed once. */
  readonly #sources = new WeakMap<Kernel, Map<string, string>>();

  constructor(
    readonly device: GPUDevice,
    profile: DeviceProfile = profileOf(device),
  ) {
    this.profile = profile;
  }

  /** Compiles in the background what `bind` would otherwise compile on first use. */
  async compile(calls: readonly Call[]): Promise<void> {
    const missing = new Map(
      this.#resolveLaunches(calls)
        .filter(({ source }) => !this.#pipelines.has(source))
        .map((resolved) => [resolved.source, resolved]),
    );
    await Promise.all(
      [...missing.values()].map(async (resolved) => {
        const { descriptor, layout } = this.#createDescriptor(resolved);
        const pipeline = await this.device.createComputePipelineAsync(descriptor);
        this.#pipelines.set(resolved.source, { pipeline, layout });
      }),
    );
  }

  bind<Operand extends string>(
    program: Program<Operand>,
    operands: Operands<NoInfer<Operand>>,
  ): BoundProgram {
    return this.bindAll([{ program, operands }]);
  }

  /** Binds several programs, to be recorded in order. */
  bindAll(calls: readonly Call[]): BoundProgram {
    const launches = this.#resolveLaunches(calls);
    const alignment = this.device.limits.minUniformBufferOffsetAlignment;
    const stride = launches.reduce(
      (maxStride, { launch }) => Math.max(maxStride, roundUp(getUniformBytes(launch.kernel), alignment)),
      alignment,
    );
    const buffer = this.device.createBuffer({
      label: "uniforms",
      size: stride * Math.max(1, launches.length),
      usage: UNIFORM_USAGE,
      mappedAtCreation: true,
    });
    const mapped = buffer.getMappedRange();
    const dispatches = launches.map((resolved, index) => {
      packUniforms(resolved.launch, new DataView(mapped, index * stride));
      return this.#createDispatch(resolved, { buffer, offset: index * stride, size: stride });
    });
    buffer.unmap();
    return {
      dispatches,
      record(pass) {
        for (const dispatch of dispatches) dispatch.record(pass);
      },
      dispose: () => buffer.destroy(),
    };
  }

  #createDispatch(resolved: ResolvedLaunch, uniforms: GPUBufferBinding): Dispatch {
    let compiled = this.#pipelines.get(resolved.source);
    if (!compiled) {
      const { descriptor, layout } = this.#createDescriptor(resolved);
      compiled = { pipeline: this.device.createComputePipeline(descriptor), layout };
      this.#pipelines.set(resolved.source, compiled);
    }
    const { pipeline, layout } = compiled;
    const { kernel, workgroups } = resolved.launch;
    const [x, y, z] = workgroups;
    const entries = [uniforms, ...resolved.ranges].map((resource, binding) => ({ binding, resource }));
    const group = this.device.createBindGroup({ label: kernel.name, layout, entries });
    return {
      name: kernel.name,
      pipeline,
      callIndex: resolved.callIndex,
      warmUp(pass) {
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, group);
        pass.dispatchWorkgroups(1);
      },
      record(pass) {
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, group);
        pass.dispatchWorkgroups(x, y, z);
      },
    };
  }

  #createDescriptor({ launch, source, writable }: ResolvedLaunch): {
    descriptor: GPUComputePipelineDescriptor;
    layout: GPUBindGroupLayout;
  } {
    const label = launch.kernel.name;
    const layout = this.device.createBindGroupLayout({ label, entries: createLayoutEntries(writable) });
    const descriptor = {
      label,
      layout: this.device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: this.device.createShaderModule({ label, code: source }) },
    };
    return { descriptor, layout };
  }

  #resolveLaunches(calls: readonly Call[]): ResolvedLaunch[] {
    for (const call of calls) checkOperands(call);
    return calls.flatMap(({ program, operands }, callIndex) =>
      program.launches
        .filter((launch) => !launch.workgroups.includes(0))
        .map((launch) => {
          const { bindings } = launch.kernel;
          const ranges = bindings.map(({ name }) => this.#resolveRange(launch, name, operands));
          // WebGPU forbids a read-only binding of a buffer that the dispatch also writes, even elsewhere in it.
          const written = ranges.filter((_, index) => bindings[index].access === "write");
          const writable = ranges.map(({ buffer }) => written.some((range) => range.buffer === buffer));
          return { launch, callIndex, ranges, writable, source: this.#getSource(launch.kernel, writable) };
        }),
    );
  }

  #getSource(kernel: Kernel, writable: readonly boolean[]): string {
    const variants = this.#sources.get(kernel) ?? new Map<string, string>();
    const key = writable.join();
    const source = variants.get(key) ?? getShaderSource(kernel, writable);
    this.#sources.set(kernel, variants.set(key, source));
    return source;
  }

  #resolveRange(launch: Launch, binding: string, operands: Operands): GPUBufferBinding {
    const slice = launch.bindings[binding];
    const subject = `${launch.kernel.name}: operand "${slice?.operand ?? binding}"`;
    const provided = slice && operands[slice.operand];
    if (!provided) throw new KernelError("invalid-argument", `${subject} is missing.`);

    const operandRange: GPUBufferBinding = "buffer" in provided ? provided : { buffer: provided };
    const start = operandRange.offset ?? 0;
    const available = operandRange.size ?? operandRange.buffer.size - start;
    const offset = start + slice.offset;
    const size = slice.size ?? available - slice.offset;
    const alignment = this.device.limits.minStorageBufferOffsetAlignment;
    if (size <= 0 || slice.offset + size > available) {
      const requiredBytes = slice.offset + Math.max(size, 4);
      throw new KernelError(
        "invalid-argument",
        `${subject} has ${available} bytes, but needs ${requiredBytes}.`,
      );
    }
    if (offset % alignment !== 0) {
      throw new KernelError(
        "invalid-argument",
        `${subject} has offset ${offset}, which is not a multiple of minStorageBufferOffsetAlignment (${alignment}).`,
      );
    }
    if (size > this.profile.maxBindingBytes) {
      throw new KernelError(
        "limit-exceeded",
        `${subject} needs ${size} bytes, which exceeds maxBindingBytes (${this.profile.maxBindingBytes}).`,
      );
    }
    return { buffer: operandRange.buffer, offset, size };
  }
}

function checkOperands({ program, operands }: Call): void {
  const use: Record<string, unknown> = { ...program.acceptedOperands, scratch: true };
  for (const { kernel, bindings } of program.launches) {
    for (const { name } of kernel.bindings) use[bindings[name]?.operand ?? name] = true;
  }
  checkOperandNames(program.launches[0]?.kernel.name ?? "bind", operands, use);
}
