import { GraphBuilder, hostTensor, toNumbers } from "@longspan/ir";
import { expectClose } from "@longspan/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { useGpu } from "../../test/gpu.js";
import { createRandomGraph, expectLikeOracle } from "../../test/graphs.js";
import { Session } from "./session.js";

const gpu = useGpu("baseline");
const createFloats = (...values) => hostTensor("float32", [values.length], values);
const createIntegers = (...values) => hostTensor("int64", [values.length], values);

/** y = gather(reshape(−x, shape), indices), where `indices` has a default. */
async function createGatherRunner() {
  const g = new GraphBuilder();
  const [x, shape] = [g.input("x", "float32", ["n"]), g.input("shape", "int64", [2])];
  const [indices, sign] = [g.input("indices", "int64", [1]), g.input("sign", "float32", [1])];
  g.graph.setInitializer(sign, createFloats(-1));
  g.output("y", g.op.Gather(g.op.Reshape(g.op.Mul(x, sign), shape), indices));
  const session = await Session.create(gpu(), g.model());
  onTestFinished(() => session.dispose());
  const feeds = {
    x: createFloats(1, 2, 3, 4, 5, 6),
    shape: createIntegers(2, 3),
    indices: createIntegers(1),
  };
  return async (changes = {}) => toNumbers((await session.run({ ...feeds, ...changes })).y);
}

test("replays a plan for new values, and makes another when a shape's value changes", async () => {
  const runGather = await createGatherRunner();
  expect(await runGather()).toEqual([-4, -5, -6]);
  const bind = vi.spyOn(gpu().device, "createBindGroup");
  onTestFinished(() => vi.restoreAllMocks());
  expect(await runGather({ indices: createIntegers(0), x: createFloats(9, 8, 7, 6, 5, 4) })).toEqual([
    -9, -8, -7,
  ]);
  expect(bind).not.toHaveBeenCalled();
  expect(await runGather({ shape: createIntegers(3, 2) })).toEqual([-3, -4]);
});

test("an input's default can be overridden, and holds again afterwards", async () => {
  const runGather = await createGatherRunner();
  expect(await runGather({ sign: createFloats(2) })).toEqual([8, 10, 12]);
  expect(await runGather()).toEqual([-4, -5, -6]);
});

test("overlapping runs each get their own result", async () => {
  const runGather = await createGatherRunner();
  const results = await Promise.all(
    [0, 1, 2].map((row) => runGather({ shape: createIntegers(3, 2), indices: createIntegers(row) })),
  );
  expect(results).toEqual([
    [-1, -2],
    [-3, -4],
    [-5, -6],
  ]);
});

test("names what is wrong with the feeds, at every run", async () => {
  const runGather = await createGatherRunner();
  await runGather();
  await expect(runGather({ indices: createIntegers(2) })).rejects.toThrow(
    "The index 2 is outside an axis of size 2.",
  );
  await expect(runGather({ x: createIntegers(1) })).rejects.toThrow(
    '"x" must be float32[n], but is int64[1]',
  );
  await expect(runGather({ z: createFloats(1) })).rejects.toThrow('The model has no input "z".');
  await expect(runGather({ shape: createIntegers(4, 2) })).rejects.toMatchObject({ code: "invalid-shape" });
  expect(await runGather()).toEqual([-4, -5, -6]);
});

test("a float16 norm does not overflow on the way, even when it is decomposed", async () => {
  const { model, feeds } = createRandomGraph(({ op, feed }) => {
    const x = feed(hostTensor("float16", [1, 4], [800, 1, -1, 2]));
    return op.Div(x, op.Sqrt(op.ReduceMean(op.Pow(x, 2), [-1])));
  });
  const session = await Session.create(gpu(), model);
  onTestFinished(() => session.dispose());
  const rms = Math.sqrt((800 ** 2 + 6) / 4);
  expectClose(
    toNumbers((await session.run(feeds)).y0),
    [800, 1, -1, 2].map((x) => x / rms),
    1e-3,
  );
});

test("a matmul whose rows do not fit one binding is split into several dispatches", async () => {
  const { profile } = gpu().kernels;
  const { maxBindingBytes } = profile;
  profile.maxBindingBytes = 64 * 4 * 40;
  onTestFinished(() => Object.assign(profile, { maxBindingBytes }));
  const graph = createRandomGraph(({ op, input, weight }) => op.MatMul(input([150, 8]), weight([8, 37])));
  expect(await expectLikeOracle(gpu(), graph)).toBe(3);
});

test("a long chain needs only a few temporaries, and disposal frees them", async () => {
  const { model, feeds } = createRandomGraph(({ op, input }) =>
    new Array(50).fill().reduce((x) => op.Neg(x), input([4096])),
  );
  gpu().trim();
  const before = gpu().liveBytes;
  const session = await Session.create(gpu(), model);
  expect((await session.run(feeds)).y0.data).toEqual(feeds.x0.data);
  expect(gpu().liveBytes - before).toBeLessThanOrEqual(4 * 4 * 4096);
  session.dispose();
  expect(gpu().liveBytes).toBe(before);
  await expect(session.run(feeds)).rejects.toMatchObject({ code: "disposed" });
});
