import { encodeModel, GraphBuilder, getSignature, hostTensor, loadModel, toNumbers } from "@longspan/ir";
import { countElementWorkgroups, createLaunch, forEachElement } from "@longspan/kernels-webgpu";
import { expect, onTestFinished, test } from "vitest";
import { useGpu } from "../../test/gpu.js";
import { createEngine, defineOperator, findUnsupportedOperators, Session } from "../index.js";

const gpu = useGpu();

/** Repeats each element of a vector `count` times. */
const repeat = defineOperator({
  domain: "com.example",
  opType: "Repeat",
  inputs: ["x", "count?"],
  needsValues: ["count"],
  infer(context) {
    const [length] = context.requireShape("x", [null]);
    const count = context.has("count") ? context.readScalar("count") : 2;
    const isKnown = typeof length === "number" && typeof count === "number";
    return [{ dtype: context.requireFloatType(["x"]), shape: [isKnown ? length * count : null] }];
  },
  lower(context) {
    const [x, y] = [context.input("x"), context.output()];
    const [count] = y.shape;
    const launch = createLaunch("repeat", countElementWorkgroups(count), {
      imports: [forEachElement],
      read: { x: ["f32", "x"] },
      write: { y: ["f32", "y"] },
      uniforms: { u32: { count, repeat_count: count / x.shape[0] } },
      source: "fn each(i: u32) { y[i] = x[i / u.repeat_count]; }",
    });
    context.emit({ launches: [launch], scratchBytes: 0 }, { x, y });
  },
});

function buildModel({ shape = ["length"], attributes = {} } = {}) {
  const g = new GraphBuilder();
  const inputs = { count: g.input("count", "int64", []), x: g.input("x", "float32", shape) };
  g.output("y", g.callOperator(repeat, inputs, { attributes })[0], "float32");
  return g.model();
}

test("a session runs a custom operator from a file, and plans again when a needed value changes", async () => {
  const model = await loadModel(await encodeModel(buildModel()));
  expect([...findUnsupportedOperators(model).keys()]).toEqual(["com.example.Repeat"]);
  const session = await Session.create(gpu(), model, { operators: [repeat] });
  onTestFinished(() => session.dispose());
  const run = async (count) => {
    const feeds = { x: hostTensor("float32", [2], [1.5, -2]), count: hostTensor("int64", [], [count]) };
    return toNumbers((await session.run(feeds)).y);
  };
  expect(await run(2)).toEqual([1.5, 1.5, -2, -2]);
  expect(await run(3)).toEqual([1.5, 1.5, 1.5, -2, -2, -2]);
  // The definition belongs to that session alone.
  await expect(Session.create(gpu(), model)).rejects.toMatchObject({ code: "unsupported-operator" });
});

test("its inference rejects an invalid node at load", async () => {
  await expect(Session.create(gpu(), buildModel({ shape: [2, 2] }), { operators: [repeat] })).rejects.toThrow(
    "The shape of x must be",
  );
});

test.each([
  ["Add", defineOperator({ ...getSignature("Add"), lower: repeat.lower })],
  ["com.example.Repeat", defineOperator(repeat)],
])("a second definition of %s is an error", async (name, operator) => {
  await expect(Session.create(gpu(), buildModel(), { operators: [repeat, operator] })).rejects.toThrow(
    `${name}, which is already defined`,
  );
});

test("an input name that the schema lacks is an error", () => {
  expect(() => defineOperator({ ...repeat, needsValues: ["times"] })).toThrow('the input "times"');
  expect(() => defineOperator({ ...repeat, state: { past: 1 } })).toThrow('the input "past"');
  expect(() => new GraphBuilder().callOperator(repeat, { data: 1 })).toThrow('no input "data"');
});

/** y[b, t] = total[b] + x[b, 0] + … + x[b, t]. Output 1 is the last y, which is the next `total`. */
const runningSum = defineOperator({
  domain: "com.example",
  opType: "RunningSum",
  inputs: ["x", "total"],
  outputs: 2,
  state: { total: 1 },
  infer: (context) => [context.getType("x"), context.getType("total")],
  lower(context) {
    const [x, total] = [context.input("x"), context.input("total")];
    const [batch, tokenCount, width] = x.shape;
    const launch = createLaunch("running-sum", countElementWorkgroups(batch * width), {
      imports: [forEachElement],
      read: { x: ["f32", "x"], past: ["f32", "total"] },
      write: { y: ["f32", "y"], present: ["f32", "present"] },
      uniforms: { u32: { count: batch * width, token_count: tokenCount, width } },
      source: /* wgsl */ `
        fn each(i: u32) {
          var sum = past[i];
          for (var t = 0u; t < u.token_count; t++) {
            let index = (i / u.width * u.token_count + t) * u.width + i % u.width;
            sum += x[index];
            y[index] = sum;
          }
          present[i] = sum;
        }`,
    });
    const operands = { x, total, y: context.output(0), present: context.output(1) };
    context.emit({ launches: [launch], scratchBytes: 0 }, operands);
  },
});

test("an engine carries a custom operator's state between passes, for each sequence", async () => {
  // The logits count each id so far. No name and no graph output marks the state.
  const g = new GraphBuilder();
  const oneHot = g.constant(hostTensor("float32", [3, 3], [1, 0, 0, 0, 1, 0, 0, 0, 1]));
  const x = g.op.Gather(oneHot, g.input("input_ids", "int64", ["batch", "tokens"]));
  const [counts] = g.callOperator(runningSum, { x, total: g.input("counts", "float32", ["batch", 3]) });
  g.output("logits", counts);
  const engine = await createEngine(gpu(), g.model(), {
    operators: [runningSum],
    chunkSize: 2,
    tuning: false,
  });
  onTestFinished(() => engine.dispose());

  const [first, second] = [engine.createCache(), engine.createCache()];
  expect([...(await engine.logits(first, [0, 2, 2, 1, 2]))]).toEqual([1, 1, 3]);
  expect([...(await engine.logits(second, [1]))]).toEqual([0, 1, 0]);
  first.snapshotAt(5);
  expect([...(await engine.logits(first, [0, 0]))]).toEqual([3, 1, 3]);
  expect(first.rewind(5)).toBe(5);
  expect([...(await engine.logits(first, [1]))]).toEqual([1, 2, 3]);
});
