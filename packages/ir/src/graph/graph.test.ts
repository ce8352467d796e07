import { expect, test } from "vitest";
import { runOracle } from "../../test/helpers.js";
import { encodeModel, GraphBuilder, hostTensor, loadModel, Node, printModel, toNumbers } from "../index.js";

const getOpTypes = (graph) => graph.nodes.map((node) => node.opType);

function createChain(...names) {
  const g = new GraphBuilder();
  const x = g.input("x", "float32", ["n"]);
  g.output(
    "y",
    names.reduce((value, name) => g.op[name](value), x),
  );
  return { g, x, graph: g.graph };
}

function createIfGraph() {
  const g = new GraphBuilder();
  const x = g.input("x", "float32", ["n"]);
  const half = g.op.Mul(x, 0.5);
  const [y] = g.op.If(g.op.Greater(g.op.Size(x), 1), {
    then_branch: g.subgraph("long", ({ op }) => [op.Neg(half)]),
    else_branch: g.subgraph("short", () => [half]),
  });
  g.output("y", y);
  return { g, x, half, y };
}

test("a built model prints, and runs on ONNX Runtime", async () => {
  const model = createIfGraph().g.model();
  expect(printModel(model)).toMatchInlineSnapshot(`
    "ir 10; opsets ai.onnx 21, com.microsoft 1
    graph main(%x: float32[n]) {
      %const_0 = float32[] {0.5}
      %const_3 = int64[] {1}
      %Mul_1: float32[n] = Mul(%x, %const_0)
      %Size_2: int64[] = Size(%x)
      %Greater_4: bool[] = Greater(%Size_2, %const_3)
      %y: float32[n] = If(%Greater_4, then_branch=graph long() {
        %long_6: float32[n] = Neg(%Mul_1)
        return %long_6
      }, else_branch=graph short() {
        %short_7: float32[n] = Identity(%Mul_1)
        return %short_7
      })
      return %y
    }"
  `);
  const [y] = await runOracle(await encodeModel(model), { x: hostTensor("float32", [2], [2, 4]) });
  expect(toNumbers(y)).toEqual([-1, -2]);
});

test("editing during iteration visits each surviving node once", () => {
  const { graph } = createChain("Abs", "Neg", "Exp");
  const visited = [];
  for (const node of graph) {
    visited.push(node.opType);
    if (node.opType !== "Abs") continue;
    const { next } = node;
    const log = new GraphBuilder(graph, { before: next }).op.Log(node.outputs[0]);
    next.outputs[0].replaceAllUsesWith(log);
    graph.remove(next);
  }
  expect(visited).toEqual(["Abs", "Exp"]);
  expect(getOpTypes(graph)).toEqual(["Abs", "Log", "Exp"]);
});

test("a replaced output keeps its name, and so does an input", () => {
  const { graph, x } = createChain("Abs");
  const [abs] = graph.nodes;
  expect(() => graph.remove(abs)).toThrow(expect.objectContaining({ code: "invalid-graph" }));
  abs.outputs[0].replaceAllUsesWith(x);
  graph.remove(abs);
  expect([x.name, graph.outputs[0].name, ...getOpTypes(graph)]).toEqual(["x", "y", "Identity"]);
});

test("uses inside subgraphs are counted, constrain the sort, and are removed with their node", () => {
  const { g, half, y } = createIfGraph();
  expect(half.consumers.map((node) => node.opType)).toEqual(["Neg", "Identity"]);
  g.graph.append(half.producer);
  g.graph.sort();
  expect(getOpTypes(g.graph)).toEqual(["Size", "Greater", "Mul", "If"]);
  g.graph.setOutputs([]);
  g.graph.remove(y.producer);
  expect(half.isUsed).toBe(false);
});

test("a clone shares tensors and nothing else", () => {
  const { g, half } = createIfGraph();
  const clone = g.model().clone();
  expect(printModel(clone)).toBe(printModel(g.model()));
  expect([...clone.graph.initializers][0].tensor).toBe([...g.graph.initializers][0].tensor);
  expect(half.useCount).toBe(2);
});

test("a long reversed chain sorts without recursion", () => {
  const { graph, x } = createChain();
  let value = x;
  for (let i = 0; i < 30_000; i++)
    [value] = graph.prepend(new Node("Neg", { inputs: [value], outputs: ["v"] })).outputs;
  graph.sort();
  expect(graph.nodes[0].inputs[0]).toBe(x);
});

test("saving makes names unique and keeps the interface's", async () => {
  const { g, graph } = createChain("Abs", "Neg", "Exp");
  graph.nodes[0].outputs[0].name = "y";
  graph.nodes[1].outputs[0].name = "x";
  const saved = await loadModel(await encodeModel(g.model()));
  expect(saved.graph.nodes.map((node) => node.outputs[0].name)).toEqual(["y_1", "x_1", "y"]);
});

test("attribute getters name the invalid attribute", () => {
  const node = new Node("Gemm", {
    name: "proj",
    outputs: ["y"],
    attributes: [["alpha", { type: "int", value: 1 }]],
  });
  expect(node.float("beta", 2)).toBe(2);
  expect(() => node.float("alpha")).toThrow(
    'Gemm "proj":\n  The attribute alpha must be of type float, not int.',
  );
  expect(() => node.int("transA")).toThrow("transA is required");
});
