import { checkOptionNames, type Schema } from "../core/arguments.js";
import { createFloatElement, FLOAT_TYPES, type FloatType } from "../core/floats.js";
import { createLaunch } from "../core/launch.js";
import { ceilDiv } from "../core/math.js";
import type { Program } from "../core/program.js";
import { countElementWorkgroups, forEachElement } from "./grid.js";

/** Copies floats from one storage type to another, four at a time: pad both operands to a multiple of four. */
export function convertFloats(options: {
  from: FloatType;
  to: FloatType;
  count: number;
}): Program<"x" | "y"> {
  const schema: Schema<typeof options> = { from: FLOAT_TYPES, to: FLOAT_TYPES, count: true };
  checkOptionNames("convert", options, schema);
  const count = ceilDiv(options.count, 4);
  const launch = createLaunch<"x" | "y">("convert", countElementWorkgroups(count), {
    read: { x: [createFloatElement(options.from, 4), "x"] },
    write: { y: [createFloatElement(options.to, 4), "y"] },
    uniforms: { u32: { count } },
    imports: [forEachElement],
    source: "fn each(i: u32) { store_y(i, load_x(i)); }",
  });
  return { launches: [launch], scratchBytes: 0 };
}
