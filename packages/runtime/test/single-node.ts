import {
  elementCount,
  encodeModel,
  GraphBuilder,
  hostTensor,
  hostTensorFromBytes,
  viewAsNumbers,
} from "@longspan/ir";
import { expectClose } from "@longspan/testing";
import { createOracleSession, ort } from "@longspan/testing/oracle";
import { expect } from "vitest";
import { Session } from "../src/index.js";

export function createRandomTensor(random, dtype, ...shape) {
  return hostTensor(dtype, shape, random.floats(elementCount(shape)));
}

/** A model of one node. `inputs` lists its slots in order, with undefined for those omitted; all are fed. */
export function createSingleNodeModel(operator, inputs, attributes, outputs: (string | false)[], opset = 23) {
  const [opType, domain] = [operator.split(".").at(-1), operator.split(".").slice(0, -1).join(".")];
  const g = new GraphBuilder();
  const values = Object.entries(inputs).map(
    ([name, tensor]) => tensor && g.input(name, tensor.dtype, tensor.shape),
  );
  while (!values.at(-1)) values.pop();
  const node = g.node(opType, values, { domain, attributes, outputs: outputs.map(Boolean) });
  for (const [index, name] of outputs.entries()) if (name) g.output(name, node.outputs[index]);
  const feeds = Object.fromEntries(Object.entries(inputs).filter(([, tensor]) => tensor));
  return { model: g.model({ opsets: { "": opset, "com.microsoft": 1 } }), feeds };
}

export async function runSession(gpu, { model, feeds }) {
  const session = await Session.create(gpu, model);
  return session.run(feeds).finally(() => session.dispose());
}

export async function runOracle({ model, feeds }, provider = "cpu") {
  const session = await createOracleSession(await encodeModel(model), provider);
  const tensors = Object.entries(feeds).map(([name, { dtype, data, shape }]) => [
    name,
    new ort.Tensor(dtype, data, shape),
  ]);
  const results = await session.run(Object.fromEntries(tensors)).finally(() => session.release());
  return Object.fromEntries(
    Object.entries(results).map(([name, { type, dims, data }]) => [
      name,
      hostTensorFromBytes(type, dims, new Uint8Array(data.buffer, data.byteOffset, data.byteLength)),
    ]),
  );
}

/** Types, shapes and values. */
export function expectSameOutputs(actual, expected, tolerance, label = "") {
  expect(Object.keys(actual).sort()).toEqual(Object.keys(expected).sort());
  for (const [name, tensor] of Object.entries(expected)) {
    expect([actual[name].dtype, actual[name].shape], `${name} ${label}`).toEqual([
      tensor.dtype,
      tensor.shape,
    ]);
    expectClose(viewAsNumbers(actual[name]), viewAsNumbers(tensor), tolerance, `${name} ${label}`);
  }
}
