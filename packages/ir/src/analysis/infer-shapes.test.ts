import { expect, test } from "vitest";
import { GraphBuilder, inferShapes } from "../index.js";

/** Clears the types that the builder inferred, and infers them again. */
function reinferShapes(graph) {
  for (const node of graph.allNodes()) {
    for (const output of node.outputs)
      Object.assign(output, { dtype: undefined, shape: undefined, elements: undefined });
  }
  inferShapes(graph);
}

test("propagates the shape arithmetic of an exported decoder", () => {
  const g = new GraphBuilder();
  const { op } = g;
  const x = g.input("x", "float32", ["b", "s", 64]);
  const past = g.input("past", "float32", ["b", 4, "p", 16]);
  const mask = g.input("mask", "int64", ["b", "s+p"]);
  const heads = op.Reshape(x, op.Concat(op.Shape(x, { end: 2 }), [-1, 16], { axis: 0 }));
  const keys = op.Concat(past, op.Transpose(heads, { perm: [0, 2, 1, 3] }), { axis: -2 });
  const [p, total] = [past, keys].map((value) => op.Gather(op.Shape(value), 2));
  const positions = op.Range(p, total, 1);
  const target = op.Concat(
    op.Slice(op.Shape(x), [0], [1]),
    [-1],
    op.Abs(op.Shape(positions)),
    op.Unsqueeze(total, [0]),
    { axis: 0 },
  );
  const ones = op.ConstantOfShape(op.Shape(target), { value: g.constant([1]).tensor });
  const expanded = op.Expand(
    op.Unsqueeze(mask, [1, 2]),
    op.Where(op.Equal(target, op.Mul(ones, -1)), ones, target),
  );
  const recent = op.Slice(expanded, op.Unsqueeze(p, [0]), [Infinity], [3]);
  const flat = op.Reshape(keys, [-1, 32]);
  const half = op.Div(op.Size(x), 2);
  reinferShapes(g.graph);
  expect(keys.shape).toEqual(["b", 4, "p + s", 16]);
  expect(expanded.shape).toEqual(["b", 1, "s", "p + s"]);
  expect(recent.shape).toEqual(["b", 1, "s", "s"]);
  expect(flat.shape).toEqual(["2*b*p + 2*b*s", 32]);
  expect(half.elements).toEqual(["32*b*s"]);
});

test("If has the dimensions that its branches have in common", () => {
  const g = new GraphBuilder();
  const [short, long] = [4, 8].map((rows) => g.input(`table${rows}`, "float16", [rows, "w"]));
  const [table] = g.op.If(g.input("flag", "bool", []), {
    then_branch: g.subgraph("long", () => [long]),
    else_branch: g.subgraph("short", () => [short]),
  });
  reinferShapes(g.graph);
  expect(table).toMatchObject({ dtype: "float16", shape: [null, "w"] });
});

test("an unknown operator keeps its declared type, and inference continues from it", () => {
  const g = new GraphBuilder();
  const [custom] = g.node("Custom", [], { domain: "test" }).outputs;
  const y = g.op.Transpose(custom);
  Object.assign(custom, { dtype: "float32", shape: ["n", 2] });
  inferShapes(g.model());
  expect(y.shape).toEqual([2, "n"]);
});

test("the error names the invalid node", () => {
  const g = new GraphBuilder();
  g.op.MatMul(g.input("a", "float32", ["n", 3]), g.input("b", "float32", [4, 5]), { name: "proj" });
  expect(() => inferShapes(g.graph)).toThrowErrorMatchingInlineSnapshot(`
    [ModelError: MatMul "proj":
      The shape of b must be [3, ?], but is [4, 5].]
  `);
});

test("Optimum's name for the total length does not prove that there is one new token", () => {
  const g = new GraphBuilder();
  const past = g.input("past", "float32", ["past_sequence_length"]);
  const mask = g.input("mask", "int64", ["past_sequence_length + 1"]);
  const added = g.op.Sub(g.op.Shape(mask), g.op.Shape(past));
  reinferShapes(g.graph);
  expect(added.elements).toEqual(["sequence_length"]);
});
