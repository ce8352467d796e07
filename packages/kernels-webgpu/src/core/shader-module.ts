import { roundUp } from "./math.js";
import type { Slice } from "./program.js";

/** The element of a storage array: a WGSL type, or a type with a module that defines its load and store functions. */
export type BindingElement =
  | string
  | { readonly type: string; accessors(binding: string, access: "read" | "write"): ShaderModule<never> };

/** A storage array: its element, and the operand or the byte range of an operand that is bound to it. */
export type Binding<Operand extends string = string> = readonly [
  element: BindingElement,
  operand: Operand | Slice<Operand>,
];

/** The fields of the WGSL uniform `u` with their values, by type. */
export interface Uniforms {
  readonly u32?: Readonly<Record<string, number>>;
  readonly i32?: Readonly<Record<string, number>>;
  readonly f32?: Readonly<Record<string, number>>;
  readonly vec4u?: Readonly<Record<string, readonly number[]>>;
}

/**
 * WGSL with the bindings, uniforms and constants that it uses. {@link createLaunch} links a module and its imports into
 * one shader with one namespace. `Operand` names the buffers that it binds. An `undefined` import or binding is
 * skipped, so variants can be written inline.
 */
export interface ShaderModule<Operand extends string = string> {
  /** A module is linked once, however many modules import it. */
  readonly imports?: readonly (ShaderModule<Operand> | undefined)[];
  /** Storage arrays that the module only reads, by WGSL name. */
  readonly read?: Readonly<Record<string, Binding<Operand> | undefined>>;
  /** Storage arrays that the module writes and may read, by WGSL name. */
  readonly write?: Readonly<Record<string, Binding<Operand> | undefined>>;
  /** Their values are not in the shader text, so one pipeline serves all values. */
  readonly uniforms?: Uniforms;
  /** Become `const NAME = 1u;` or `const NAME = true;`. Never a sequence length: each value is a new pipeline. */
  readonly constants?: Readonly<Record<string, number | boolean>>;
  /** Such as `enable subgroups;`. */
  readonly directives?: readonly string[];
  /** Module-scope WGSL declarations. Exactly one module of a shader declares the entry point. */
  readonly source?: string;
}

/** `root` and its transitive imports, each once and after its own imports. */
export function listModules<Operand extends string>(root: ShaderModule<Operand>): Set<ShaderModule<Operand>> {
  const modules = new Set<ShaderModule<Operand>>();
  const visit = (module: ShaderModule<Operand> | undefined): void => {
    if (!module || modules.has(module)) return;
    module.imports?.forEach(visit);
    modules.add(module);
  };
  visit(root);
  return modules;
}

/** The number of storage bindings in the shader of `root`. */
export function countBindings(root: ShaderModule): number {
  const bindings = [...listModules(root)].flatMap(({ read, write }) => Object.entries({ ...read, ...write }));
  return new Set(bindings.filter(([, binding]) => binding).map(([name]) => name)).size;
}

/** Binds the first `bytes` of an operand for reading, under the operand's name. */
export function bindInput<Operand extends string>(
  operand: Operand,
  element: BindingElement,
  bytes: number,
): ShaderModule<Operand> {
  return { read: { [operand]: [element, { operand, offset: 0, size: roundUp(bytes, 4) }] } };
}
