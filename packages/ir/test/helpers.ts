import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createOracleSession, ort } from "@longspan/testing/oracle";
import { onTestFinished } from "vitest";
import { elementCount, GraphBuilder, hostTensor } from "../src/index.js";

/** A directory, with a space and an accent in its name, that is removed after the test. */
export function createTemporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "longspan é "));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export function createFilledTensor(dtype, shape, value = 0) {
  return hostTensor(dtype, shape, new Array(elementCount(shape)).fill(value));
}

/** y = x @ w, where w is a 16 KiB matrix of one value, or the given tensor. */
export function createMatMulModel(weight) {
  const g = new GraphBuilder();
  const w = g.initializer(
    "w",
    typeof weight === "number" ? createFilledTensor("float32", [64, 64], weight) : weight,
  );
  g.output("y", g.op.MatMul(g.input("x", "float32", [1, 64]), w));
  return g.model();
}

export async function readLastWeight(model) {
  const [w] = model.graph.initializers;
  return (await w.tensor.toHost()).data.at(-1);
}

/** The outputs of ONNX Runtime's CPU provider, as HostTensors. */
export async function runOracle(model, feeds) {
  const session = await createOracleSession(model);
  try {
    const tensors = Object.entries(feeds).map(([name, { dtype, data, shape }]) => [
      name,
      new ort.Tensor(dtype, data, shape),
    ]);
    const results = await session.run(Object.fromEntries(tensors));
    return session.outputNames.map((name) => ({
      dtype: results[name].type,
      shape: results[name].dims,
      data: results[name].data,
    }));
  } finally {
    await session.release();
  }
}

/** A node whose inputs are graph inputs of the given types and whose outputs are the graph's, with no declared shape. */
export function createSingleNode(opType, inputs, options = {}) {
  const g = new GraphBuilder();
  const values = inputs.map((input, index) => input && g.input(`x${index}`, input.dtype, input.shape));
  const node = g.node(opType, values, options);
  for (const output of node.outputs.filter(({ name }) => name)) {
    g.graph.addOutput(output);
    output.shape = undefined;
  }
  const feeds = Object.fromEntries(inputs.flatMap((input, index) => (input ? [[`x${index}`, input]] : [])));
  return { g, node, feeds };
}
