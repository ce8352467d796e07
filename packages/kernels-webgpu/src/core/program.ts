import type { OperandUse } from "./arguments.js";
import { roundUp } from "./math.js";

/** Binding offsets that are a multiple of this work on every device. */
export const BINDING_ALIGNMENT = 256;

/** A byte range of one operand. Without `size` it runs to the operand's end. */
export interface Slice<Operand extends string = string> {
  readonly operand: Operand | "scratch";
  readonly offset: number;
  readonly size?: number;
}

/** The WGSL type of a field of the uniform `u`. */
export type UniformType = "u32" | "i32" | "f32" | "vec4u";

/** A linked shader with its interface. `getShaderSource` gives its complete WGSL. */
export interface Kernel {
  readonly name: string;
  /** In binding order, after the uniforms at binding 0. */
  readonly bindings: readonly { name: string; type: string; access: "read" | "write" }[];
  /** In memory order. */
  readonly uniforms: readonly { name: string; type: UniformType }[];
  /** The WGSL without its binding declarations. */
  readonly body: string;
}

/** One dispatch, as data. */
export interface Launch<Operand extends string = string> {
  readonly kernel: Kernel;
  /** By the kernel's binding names. */
  readonly bindings: Readonly<Record<string, Slice<Operand>>>;
  /** By the kernel's uniform names. */
  readonly uniforms: Readonly<Record<string, number | readonly number[]>>;
  readonly workgroups: readonly [number, number, number];
}

/**
 * The dispatches of one operator for fixed shapes. It holds no GPU object: `Kernels.bind` binds it to buffers.
 * `Operand` names the buffers that it takes.
 */
export interface Program<Operand extends string = string> {
  readonly launches: readonly Launch<Operand>[];
  /** The size of the `scratch` operand, which is needed only if this is above 0. Its content is never kept. */
  readonly scratchBytes: number;
  /**
   * Operands that the options require, though some shapes bind them in no launch. `bind` rejects other unbound ones.
   */
  readonly acceptedOperands?: OperandUse;
}

/** Allocates temporaries in a program's scratch operand. */
export class ScratchLayout {
  /** The total so far: the program's `scratchBytes`. */
  bytes = 0;

  /** Returns a new aligned range of at least `bytes`. */
  reserve(bytes: number): Slice<never> {
    const slice = { operand: "scratch", offset: this.bytes, size: roundUp(bytes, 16) } as const;
    this.bytes += roundUp(bytes, BINDING_ALIGNMENT);
    return slice;
  }
}
