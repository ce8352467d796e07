import { createFloatElement, type FloatType, getPairCodec, sliceOperand } from "../core/floats.js";
import type { ScratchLayout, Slice } from "../core/program.js";
import type { BindingElement } from "../core/shader-module.js";

/** Floats as rows of one width. Nearly every tensor of an indexer is rows of D. */
export interface Rows<Operand extends string> {
  readonly slice: Slice<Operand>;
  readonly type: FloatType;
  readonly width: number;
}

export function getOperandRows<Operand extends string>(
  operand: Operand,
  type: FloatType,
  count: number,
  width: number,
): Rows<Operand> {
  return { slice: sliceOperand(operand, count * width, type), type, width };
}

export function reserveScratchRows(scratch: ScratchLayout, count: number, width: number): Rows<never> {
  return { slice: scratch.reserve(Math.max(count, 1) * width * 4), type: "f32", width };
}

/** For a binding `x`, defines `read_x(row, vec4_index) -> vec4f`. Values past the row's end are 0. */
export function bindRowsForRead<Operand extends string>({
  slice,
  type,
  width,
}: Rows<Operand>): [BindingElement, Slice<Operand>] {
  const aligned = (x: string): string => `return load_${x}(row * ${width / 4}u + vec4_index);`;
  const unaligned = (x: string): string => /* wgsl */ `
    var value = vec4f();
    for (var i = 0u; i < 4u && 4u * vec4_index + i < ${width}u; i++) {
      value[i] = load_${x}(row * ${width}u + 4u * vec4_index + i);
    }
    return value;`;
  const [element, body] =
    width % 4 === 0 ? [createFloatElement(type, 4), aligned] : [createFloatElement(type, 1), unaligned];
  return [
    extendElement(element, (x) => `fn read_${x}(row: u32, vec4_index: u32) -> vec4f { ${body(x)} }`),
    slice,
  ];
}

/** For a binding `x`, defines `write_x(row, vec4_index, value)`, which writes nothing past the row's end. */
export function bindRowsForWrite<Operand extends string>({
  slice,
  type,
  width,
}: Rows<Operand>): [BindingElement, Slice<Operand>] {
  const aligned = (x: string): string => `store_${x}(row * ${width / 4}u + vec4_index, value);`;
  const unaligned = (x: string): string => /* wgsl */ `
    for (var i = 0u; i < 4u && 4u * vec4_index + i < ${width}u; i++) {
      store_${x}(row * ${width}u + 4u * vec4_index + i, value[i]);
    }`;
  const [element, body] =
    width % 4 === 0 ? [createFloatElement(type, 4), aligned] : [createScalarStoreElement(type), unaligned];
  return [
    extendElement(element, (x) => `fn write_${x}(row: u32, vec4_index: u32, value: vec4f) { ${body(x)} }`),
    slice,
  ];
}

/** Two threads may write the halves of one word, so two-byte values are stored atomically. */
function createScalarStoreElement(type: FloatType): BindingElement {
  if (type === "f32") return createFloatElement(type, 1);
  return {
    type: "atomic<u32>",
    accessors: (x) => ({
      imports: [getPairCodec(type)],
      source: /* wgsl */ `
        fn store_${x}(i: u32, value: f32) {
          let half = 0xffffu << (16u * (i % 2u));
          atomicAnd(&${x}[i / 2u], ~half);
          atomicOr(&${x}[i / 2u], pack_${type}(vec2f(value)) & half);
        }`,
    }),
  };
}

function extendElement(element: BindingElement, source: (binding: string) => string): BindingElement {
  if (typeof element === "string") return element;
  return {
    type: element.type,
    accessors: (x, access) => ({ imports: [element.accessors(x, access)], source: source(x) }),
  };
}
