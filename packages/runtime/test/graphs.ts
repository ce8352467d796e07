import {
  elementCount,
  encodeModel,
  GraphBuilder,
  hostTensor,
  inferShapes,
  viewAsNumbers,
} from "@longspan/ir";
import { expectClose, Random } from "@longspan/testing";
import { runOracle } from "@longspan/testing/oracle";
import { expect } from "vitest";
import { Session } from "../src/session/session.js";

/** The model that `build` makes from seeded inputs and weights, with its feeds. It returns one output or a list. */
export function createRandomGraph(build, { seed = 1, opset = 21 } = {}) {
  const random = new Random(seed);
  const g = new GraphBuilder();
  const feeds = {};
  const floats = (shape, dtype = "float32") => hostTensor(dtype, shape, random.floats(elementCount(shape)));
  const feed = (tensor) => {
    const name = `x${Object.keys(feeds).length}`;
    feeds[name] = tensor;
    return g.input(name, tensor.dtype, tensor.shape);
  };
  const outputs = build({
    g,
    op: g.op,
    random,
    feed,
    input: (shape, dtype) => feed(floats(shape, dtype)),
    weight: (shape, dtype) => g.constant(floats(shape, dtype)),
    integers: (shape, from, to) =>
      feed(
        hostTensor(
          "int64",
          shape,
          random.integers(elementCount(shape), to - from).map((n) => n + from),
        ),
      ),
  });
  for (const [index, output] of [outputs].flat().entries()) g.output(`y${index}`, output);
  const model = g.model({ opsets: { "": opset, "com.microsoft": 1 } });
  inferShapes(model);
  return { model, feeds };
}

/** Checks the outputs against ONNX Runtime's CPU provider, and returns the number of dispatches. */
export async function expectLikeOracle(gpu, { model, feeds }, tolerance = 1e-4) {
  const expected = await runOracle(await encodeModel(model), feeds);
  const session = await Session.create(gpu, model);
  try {
    const actual = await session.run(feeds);
    for (const [name, tensor] of Object.entries(expected)) {
      expect([actual[name].dtype, actual[name].shape]).toEqual([tensor.dtype, tensor.shape]);
      expectClose(viewAsNumbers(actual[name]), viewAsNumbers(tensor), tolerance, name);
    }
    const replay = await session.replay(feeds);
    replay.dispose();
    return replay.dispatchCount;
  } finally {
    session.dispose();
  }
}
