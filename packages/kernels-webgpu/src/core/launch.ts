import { listDeclarations } from "./declarations.js";
import { KernelError } from "./error.js";
import { createGrid, type WorkgroupCount } from "./grid.js";
import type { Kernel, Launch, Slice, UniformType } from "./program.js";
import { type BindingElement, listModules, type ShaderModule } from "./shader-module.js";

/** In memory order. Vectors come first, so the struct has no padding. */
const UNIFORM_TYPES: readonly UniformType[] = ["vec4u", "u32", "i32", "f32"];

/**
 * Links `root` and its imports into one shader, and describes one dispatch of it. It needs no device.
 *
 * Modules may repeat a binding, a uniform, a constant or a whole `source` if the definitions are equal. A binding that
 * one module reads and another writes is writable.
 *
 * @param name - Labels the pipeline and the errors.
 * @throws {@link KernelError} `invalid-argument` if a name has two different definitions.
 */
export function createLaunch<Operand extends string>(
  name: string,
  workgroups: WorkgroupCount,
  root: ShaderModule<Operand>,
): Launch<Operand> {
  const linker = new Linker<Operand>(name);
  linker.add(root);
  return { ...linker.link(), workgroups: createGrid(name, workgroups) };
}

interface LinkedBinding<Operand extends string> {
  readonly name: string;
  readonly type: string;
  readonly slice: Slice<Operand>;
  readonly elements: Set<BindingElement>;
  access: "read" | "write";
}

class Linker<Operand extends string> {
  /** Every module-scope name, with a description of its definition. Equal descriptions are the same definition. */
  readonly #definitions = new Map([
    ["u", "the uniform buffer"],
    ["Uniforms", "the uniform struct"],
  ]);
  readonly #bindings = new Map<string, LinkedBinding<Operand>>();
  readonly #uniformFields: { name: string; type: UniformType }[] = [];
  readonly #uniformValues: Record<string, number | readonly number[]> = {};
  readonly #directives = new Set<string>();
  readonly #constants: string[] = [];
  readonly #sources = new Set<string>();

  constructor(readonly kernelName: string) {}

  add(root: ShaderModule<Operand>): void {
    for (const module of listModules(root)) {
      const { read, write, uniforms, constants, directives = [], source } = module;
      if (read) this.#addBindings("read", read);
      if (write) this.#addBindings("write", write);
      for (const type in uniforms) this.#addUniforms(type as UniformType, uniforms[type as UniformType]);
      for (const name in constants) this.#addConstant(name, constants[name]);
      for (const directive of directives) this.#directives.add(directive);
      if (source) this.#addSource(source);
    }
  }

  link(): Omit<Launch<Operand>, "workgroups"> {
    // Accessors depend on the access mode, which is known only after all modules are added.
    for (const { name, elements, access } of this.#bindings.values()) {
      for (const element of elements)
        if (typeof element !== "string") this.add(element.accessors(name, access));
    }
    const bindings = [...this.#bindings.values()].sort(
      (a, b) => Number(a.access === "write") - Number(b.access === "write"),
    );
    const kernel: Kernel = {
      name: this.kernelName,
      bindings: bindings.map(({ name, type, access }) => ({ name, type, access })),
      uniforms: UNIFORM_TYPES.flatMap((type) => this.#uniformFields.filter((field) => field.type === type)),
      body: [...this.#directives, ...this.#constants, ...this.#sources].join("\n"),
    };
    return {
      kernel,
      bindings: Object.fromEntries(bindings.map(({ name, slice }) => [name, slice])),
      uniforms: this.#uniformValues,
    };
  }

  #addBindings(access: "read" | "write", bindings: ShaderModule<Operand>["read"]): void {
    for (const name in bindings) {
      if (!bindings[name]) continue;
      const [element, operand] = bindings[name];
      const type = typeof element === "string" ? element : element.type;
      const slice = typeof operand === "string" ? { operand, offset: 0 } : operand;
      const range = `offset ${slice.offset}, size ${slice.size ?? "unbounded"}`;
      this.#define(name, `a binding of array<${type}> to operand "${slice.operand}" (${range})`);
      const binding = this.#bindings.get(name) ?? { name, type, slice, access, elements: new Set() };
      if (access === "write") binding.access = access;
      binding.elements.add(element);
      this.#bindings.set(name, binding);
    }
  }

  #addUniforms(type: UniformType, values: Launch["uniforms"] | undefined): void {
    if (!UNIFORM_TYPES.includes(type)) {
      this.#throwError(`unknown uniform type "${type}". Expected one of: ${UNIFORM_TYPES.join(", ")}.`);
    }
    for (const name in values) {
      const value = values[name];
      if (type === "vec4u" ? typeof value !== "object" || value.length !== 4 : typeof value !== "number") {
        this.#throwError(`uniform "${name}" must be a ${type}, got ${JSON.stringify(value)}.`);
      }
      if (!this.#define(`u.${name}`, `${type}(${value})`)) continue;
      this.#uniformFields.push({ name, type });
      this.#uniformValues[name] = value;
    }
  }

  #addConstant(name: string, value: number | boolean): void {
    if (typeof value !== "boolean" && value >>> 0 !== value) {
      this.#throwError(`constant "${name}" must be a u32 or a boolean, got ${value}.`);
    }
    const literal = typeof value === "boolean" ? value : `${value}u`;
    if (this.#define(name, `the constant ${literal}`)) this.#constants.push(`const ${name} = ${literal};`);
  }

  #addSource(source: string): void {
    if (this.#sources.has(source)) return;
    this.#sources.add(source);
    const names = listDeclarations(source);
    // The index tells apart two sources that declare the same names.
    const definition = `a declaration in source ${this.#sources.size} (which starts with "${names[0]}")`;
    for (const name of names) this.#define(name, definition);
  }

  /** Returns whether `name` is new. */
  #define(name: string, definition: string): boolean {
    const previous = this.#definitions.get(name);
    if (previous === undefined) this.#definitions.set(name, definition);
    else if (previous !== definition) {
      this.#throwError(
        `"${name}" is defined twice: as ${previous} and as ${definition}. Rename one of them.`,
      );
    }
    return previous === undefined;
  }

  #throwError(message: string): never {
    throw new KernelError("invalid-argument", `${this.kernelName}: ${message}`);
  }
}
