// Runs models on ONNX Runtime CPU, to compare them before and after a rewrite.

import { encodeModel, hostTensor, type Model, toNumbers } from "@longspan/ir";
import { expectClose, Random } from "@longspan/testing";
import { createOracleSession, ort } from "@longspan/testing/oracle";
import { type OptimizeOptions, optimize } from "../src/index.js";

export type Feeds = Record<string, ort.Tensor>;

export function createOrtTensor(dtype, shape: number[], values: ArrayLike<number>): ort.Tensor {
  return new ort.Tensor(dtype, hostTensor(dtype, shape, values).data, shape);
}

export function readOrtTensor({ type, dims, data }: ort.Tensor): number[] {
  return toNumbers({ dtype: type, shape: dims, data });
}

/** A function that runs the model on whichever of the feeds it declares. */
export async function openOracle(model: Model): Promise<(feeds: Feeds) => Promise<Feeds>> {
  const session = await createOracleSession(await encodeModel(model));
  return (feeds) => {
    const declared = Object.fromEntries(session.inputNames.map((name) => [name, feeds[name]]));
    return session.run(declared, { logSeverityLevel: 4 });
  };
}

/** Random floats, and a decoder's integer inputs, at the given sizes for symbolic dimensions. */
export function createFeeds(model: Model, { B = 1, S = 5, P = 4 } = {}): Feeds {
  const random = new Random(1);
  const sizes = { B, S, P, T: P + S };
  const feeds: Feeds = {};
  for (const { name, dtype, shape } of model.graph.inputs) {
    const dims = shape.map((dim) => sizes[dim] ?? dim);
    const count = dims.reduce((a, b) => a * b, 1);
    const getInteger = { position_ids: (i) => P + (i % S), input_ids: (i) => i % 7 }[name] ?? (() => 1);
    const values = dtype.startsWith("float")
      ? random.floats(count, 2)
      : Array.from({ length: count }, (_, i) => getInteger(i));
    feeds[name] = createOrtTensor(dtype, dims, values);
  }
  return feeds;
}

export async function expectSameOutputs(
  before: Model,
  after: Model,
  feeds = createFeeds(before),
  tolerance = 1e-4,
) {
  const expected = await (await openOracle(before))(feeds);
  const actual = await (await openOracle(after))(feeds);
  for (const name of Object.keys(expected)) {
    expectClose(actual[name].dims, expected[name].dims, 0, `shape of ${name}`);
    expectClose(readOrtTensor(actual[name]), readOrtTensor(expected[name]), tolerance, name);
  }
}

export function getOpTypes(model: Model): string[] {
  return model.graph.nodes.map((node) => node.opType);
}

/** Optimizes a copy, and checks that it computes the same. */
export async function optimizeAndVerify(
  original: Model,
  options: OptimizeOptions & { tolerance?: number } = {},
) {
  const model = original.clone();
  const report = await optimize(model, { maxPositions: 64, ...options });
  await expectSameOutputs(original, model, undefined, options.tolerance);
  const reasons = (rule: string) =>
    report.declines
      .filter((entry) => entry.rule === rule)
      .map(({ reason }) => reason)
      .join("\n");
  const find = (opType: string) => model.graph.nodes.find((node) => node.opType === opType);
  return { model, ...report, operators: getOpTypes(model), reasons, find };
}
