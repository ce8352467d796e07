import { activations } from "../core/activations.js";
import { checkOptionNames, type Schema } from "../core/arguments.js";
import { KernelError } from "../core/error.js";
import { createLaunch } from "../core/launch.js";
import type { Program } from "../core/program.js";
import { countElementWorkgroups, forEachElement, WORD_TYPES, type WordType } from "./grid.js";
import { getFormula, isOperation, OPERATION_HELPERS, type Operation } from "./operations.js";

/** The element at coordinates `c` is number `offset + Σ c[axis] · strides[axis]` of the operand. */
export interface StridedView {
  /** `index` has no buffer: its value is that number itself. */
  type: WordType | "index";
  strides: readonly number[];
  offset?: number;
}

export interface MapOptions {
  operation: Operation;
  shape: readonly number[];
  /** The operands `a`, `b` and `c`, as many as the operation takes. */
  inputs: readonly StridedView[];
  output: StridedView & { type: WordType };
  /** Sets the u32 operand `overflow` to 1 if a result of arithmetic or of a cast does not fit an i32 `output`. */
  flagOverflow?: boolean;
}

const OPTIONS: Schema<MapOptions> = {
  operation: true,
  shape: true,
  flagOverflow: true,
  inputs: { strides: true, offset: true, type: { ...WORD_TYPES, index: true } },
  output: { strides: true, offset: true, type: WORD_TYPES },
};

const INPUT_NAMES = ["a", "b", "c"] as const;
const MAX_AXES = 8;

/**
 * y = operation(a, b, c) for each element of `shape`. Strides express broadcasting, transposition,
 * slicing, tiling and concatenation, so this one kernel does them all.
 */
export function map(options: MapOptions): Program<"a" | "b" | "c" | "y" | "overflow"> {
  checkOptionNames("map", options, OPTIONS);
  const { operation, inputs, output } = options;
  if (!isOperation(operation))
    throw new KernelError("invalid-argument", `map: unknown operation "${operation}".`);
  const names = [...INPUT_NAMES.slice(0, inputs.length), "y" as const];
  const views = [...inputs, output];
  const axes = mergeAxes(options.shape, views);
  if (axes.length > MAX_AXES) {
    throw new KernelError("limit-exceeded", `map: ${axes.length} separate axes; the limit is ${MAX_AXES}.`);
  }

  // Axes go four to a vector. A single axis needs no division to find its coordinate.
  const axisGroups = axes.length > 4 ? [0, 1] : [0];
  const count = axes.reduce((product, axis) => product * axis.size, 1);
  const u32: Record<string, number> = { count };
  const vec4u: Record<string, number[]> = {};
  const setVectors = (field: string, getField: (axis: Axis) => number, padding: number): void => {
    for (const axisGroup of axisGroups) {
      const slots = [0, 1, 2, 3].map((slot) => axes[4 * axisGroup + slot]);
      // Negative strides wrap, which gives the same sum.
      vec4u[`${field}${axisGroup}`] = slots.map((axis) => (axis ? getField(axis) : padding));
    }
  };
  setVectors("size", (axis) => axis.size, 1);
  setVectors("pitch", (axis) => axis.pitch, 1);
  names.forEach((name, index) => {
    setVectors(`${name}_stride`, (axis) => axis.strides[index], 0);
    u32[`${name}_offset`] = views[index].offset ?? 0;
  });

  const coordinates = axisGroups.map((axisGroup) =>
    axes.length > 1
      ? `let coordinates${axisGroup} = vec4u(i) / u.pitch${axisGroup} % u.size${axisGroup};`
      : "let coordinates0 = vec4u(i, 0u, 0u, 0u);",
  );
  const getPosition = (name: string): string =>
    [
      `u.${name}_offset`,
      ...axisGroups.map((axisGroup) => `dot(coordinates${axisGroup}, u.${name}_stride${axisGroup})`),
    ].join(" + ");
  const loads = inputs.map(({ type }, index) => {
    const name = names[index];
    return `let ${name} = ${type === "index" ? `i32(${getPosition(name)})` : `${name}_data[${getPosition(name)}]`};`;
  });
  const stored = inputs.flatMap(({ type }, index) =>
    type === "index" ? [] : [{ name: names[index], type }],
  );

  const inputType = stored.some(({ type }) => type === "f32") ? "f32" : "i32";
  // The same formula in f32: i32 arithmetic wraps by a multiple of 2³², and a conversion from f32 saturates.
  const overflowCheck = /* wgsl */ `{
    ${inputs.map((_, index) => `let ${names[index]} = f32(${names[index]});`).join("")}
    let wide = ${getFormula(operation, "f32")};
    if (!(${inputType === "f32" ? "abs(wide)" : "abs(wide - f32(result))"} < 2147483648.0)) {
      atomicStore(&overflow[0], 1u);
    }
  }`;

  const launch = createLaunch<"a" | "b" | "c" | "y" | "overflow">(
    `map-${operation}`,
    countElementWorkgroups(count),
    {
      read: Object.fromEntries(stored.map(({ name, type }) => [`${name}_data`, [type, name]])),
      write: {
        y: [output.type, "y"],
        overflow: options.flagOverflow ? ["atomic<u32>", "overflow"] : undefined,
      },
      uniforms: { u32, vec4u },
      imports: [forEachElement, activations, { source: OPERATION_HELPERS }],
      source: /* wgsl */ `
      fn each(i: u32) {
        ${coordinates.join("\n")}
        ${loads.join("\n")}
        let result = ${getFormula(operation, output.type, inputType)};
        y[${getPosition("y")}] = result;
        ${options.flagOverflow ? overflowCheck : ""}
      }`,
    },
  );
  return { launches: [launch], scratchBytes: 0 };
}

interface Axis {
  size: number;
  /** How many elements the axes inside this one hold. */
  pitch: number;
  /** One for each view. */
  strides: number[];
}

/**
 * Innermost first, without axes of size 1, and with adjacent axes merged where every view steps through them evenly.
 */
function mergeAxes(shape: readonly number[], views: readonly StridedView[]): Axis[] {
  const axes: Axis[] = [];
  let pitch = 1;
  for (let index = shape.length - 1; index >= 0; index--) {
    const size = shape[index];
    if (size === 1) continue;
    const strides = views.map((view) => view.strides[index]);
    const inner = axes.at(-1);
    if (inner?.strides.every((stride, view) => strides[view] === stride * inner.size)) inner.size *= size;
    else axes.push({ size, pitch, strides });
    pitch *= size;
  }
  return axes;
}
