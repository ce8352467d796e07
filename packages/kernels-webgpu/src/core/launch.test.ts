import { expectClose } from "@longspan/testing";
import { uploadBuffer } from "@longspan/testing/gpu";
import { describe, expect, test } from "vitest";
import { runFloats, TARGETS, useTarget } from "../../test/targets.js";
import {
  countElementWorkgroups,
  createFloatElement,
  createLaunch,
  forEachElement,
  getShaderSource,
} from "../index.js";
import { listDeclarations } from "./declarations.js";

const link = (...imports) => createLaunch("example", 1, { imports });

test.each([
  ["x", { read: { x: ["f32", "a"] } }, { read: { x: ["f32", "b"] } }],
  ["x", { read: { x: ["f32", "a"] } }, { write: { x: ["u32", "a"] } }],
  ["x", { read: { x: ["f32", "a"] } }, { read: { x: ["f32", { operand: "a", offset: 256 }] } }],
  ["x", { read: { x: ["f32", "a"] } }, { read: { x: ["f32", { operand: "a", offset: 0, size: 4 }] } }],
  ["load_x", ...["f16", "bf16"].map((type) => ({ read: { x: [createFloatElement(type, 2), "a"] } }))],
  ["u.n", { uniforms: { u32: { n: 1 } } }, { uniforms: { u32: { n: 2 } } }],
  ["u.n", { uniforms: { u32: { n: 1 } } }, { uniforms: { f32: { n: 1 } } }],
  ["u.n", { uniforms: { vec4u: { n: [1, 2, 3, 4] } } }, { uniforms: { vec4u: { n: [1, 2, 3, 5] } } }],
  ["N", { constants: { N: 1 } }, { constants: { N: 2 } }],
  ["N", { constants: { N: 1 } }, { source: "const N = 2u;" }],
  ["f", { source: "fn f() -> u32 { return 1u; }" }, { source: "fn f() -> u32 { return 2u; }" }],
  ["x", { read: { x: ["f32", "a"] } }, { source: "var<workgroup> x: f32;" }],
  ["u", {}, { source: "var<private> u: f32;" }],
])("rejects two definitions of %s: %j and %j", (name, first, second) => {
  expect(() => link(first, { imports: [second] })).toThrow(`example: "${name}" is defined twice`);
});

test("the error describes both definitions", () => {
  expect(() => link({ read: { x: ["f32", "a"] } }, { constants: { x: 2 } })).toThrow(
    'as a binding of array<f32> to operand "a" (offset 0, size unbounded) and as the constant 2u',
  );
});

test.each([
  [{ uniforms: { vec4f: { n: [1, 2, 3, 4] } } }, 'unknown uniform type "vec4f"'],
  [{ uniforms: { vec4u: { n: [1, 2] } } }, 'uniform "n" must be a vec4u, got [1,2]'],
  [{ uniforms: { f32: { n: undefined } } }, 'uniform "n" must be a f32, got undefined'],
  [{ constants: { N: 0.5 } }, 'constant "N" must be a u32 or a boolean, got 0.5'],
])("rejects %j", (module, message) => {
  expect(() => link(module)).toThrow(message);
});

test("equal definitions are linked once, and a binding that any module writes is writable", () => {
  const createModule = (access) => ({
    [access]: { x: ["f32", "a"], absent: undefined },
    uniforms: { f32: { scale: 0.5 }, vec4u: { shape: [1, 2, 3, 4] } },
    constants: { N: 4 },
    directives: ["enable f16;"],
    source: "fn f() {}",
  });
  const { kernel } = link(createModule("write"), undefined, createModule("read"));
  expect(getShaderSource(kernel)).toMatchInlineSnapshot(`
    "enable f16;
    const N = 4u;
    fn f() {}
    @group(0) @binding(1) var<storage, read_write> x: array<f32>;
    struct Uniforms { shape: vec4u, scale: f32 }
    @group(0) @binding(0) var<uniform> u: Uniforms;"
  `);
});

test("only module-scope declarations count", () => {
  const source = `
    // fn line_comment() {
    /* const a = 1; /* nested */ fn block_comment() { */
    struct Pair { first: u32 } alias Word=u32; override size = 1u;
    var<workgroup>tile: array<f32, 4>; var <private> total: f32; const_assert 1 < 2;
    @compute @workgroup_size(1) fn main() { const local = 1; /* } */ if (true) { var other = 2; } // }
    }
    const LAST = 1; // No newline follows.`;
  expect(listDeclarations(source)).toEqual(["Pair", "Word", "size", "tile", "total", "main", "LAST"]);
});

describe("on a device", () => {
  const getKernels = useTarget(TARGETS[0]);

  test("uniforms of every type reach the shader", async () => {
    const x = Float32Array.from({ length: 131 }, (_, i) => i);
    const launch = createLaunch("affine", countElementWorkgroups(x.length), {
      imports: [forEachElement, { read: { x: ["f32", "x"] }, uniforms: { i32: { shift: -3 } } }],
      write: { y: ["f32", "y"] },
      uniforms: { f32: { scale: 0.5 }, u32: { count: x.length }, vec4u: { biases: [1, 20, 300, 4000] } },
      source: "fn each(i: u32) { y[i] = x[i] * u.scale + f32(u.shift) + f32(u.biases[i % 4u]); }",
    });
    const kernels = getKernels();
    const program = { launches: [launch], scratchBytes: 0 };
    const { y } = await runFloats(kernels, program, { x: uploadBuffer(kernels.device, x) }, { y: x.length });
    expectClose(
      y,
      x.map((value, i) => value * 0.5 - 3 + [1, 20, 300, 4000][i % 4]),
    );
  });
});
