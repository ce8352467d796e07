// Mutations that keep a file well-formed, so that they get past the parser to the rewriter and the runtime.
import { readFileSync } from "node:fs";
import { encodeModel, GraphBuilder, hostTensor, LongspanError, toNumbers } from "@longspan/ir";
import { loadModelFile } from "@longspan/ir/node";
import { optimize } from "@longspan/rewriter";
import { createEngine, type Gpu } from "@longspan/runtime";
import { openGpu } from "@longspan/runtime/node";
import { expectClose, getFixturePath, Random } from "@longspan/testing";
import { ort } from "@longspan/testing/oracle";
import { afterAll, beforeAll, expect, test } from "vitest";

/** `MUTATIONS=1000` searches further. */
const COUNT = Number(process.env.MUTATIONS ?? 25);
const INTEGERS = [
  0,
  1,
  -1,
  2,
  -2,
  3,
  -5,
  7,
  33,
  2 ** 16,
  2 ** 24,
  2 ** 31 - 1,
  2 ** 31,
  -(2 ** 31),
  2 ** 40,
  2 ** 62,
];
const FLOATS = [0, -1, 1e38, Number.NaN, Number.POSITIVE_INFINITY];
const TYPES = [
  "float32",
  "float16",
  "float64",
  "int64",
  "int32",
  "uint8",
  "int4",
  "bool",
  "string",
  undefined,
];

/** Each changes the graph in one way, and says how. */
const MUTATIONS = [
  function mutateAttribute(graph, pick) {
    const node = pick(graph.nodes.filter(({ attributes }) => attributes.size > 0));
    const [name, { type, value }] = pick([...node.attributes]);
    const changed = {
      int: () => pick(INTEGERS),
      float: () => pick(FLOATS),
      ints: () => pick([[], [...value, pick(INTEGERS)], [pick(INTEGERS), ...value.slice(1)]]),
    }[type]?.();
    if (changed === undefined) node.attributes.delete(name);
    else node.setAttribute(name, { type, value: changed });
    return `${name} of ${node} is ${changed}`;
  },
  function mutateConstant(graph, pick) {
    const isShapeLike = (value) => value?.constant?.dtype === "int64";
    const node = pick(graph.nodes.filter(({ inputs }) => inputs.some(isShapeLike)));
    const old = pick(node.inputs.filter(isShapeLike));
    const numbers = toNumbers(old.constant);
    numbers[pick([...numbers.keys(), numbers.length])] = pick(INTEGERS);
    const shape = numbers.length === old.constant.data.length ? old.constant.shape : [numbers.length];
    node.setInput(
      node.inputs.indexOf(old),
      graph.addInitializer("changed", hostTensor("int64", shape, numbers)),
    );
    return `${old.name} of ${node} is ${numbers}`;
  },
  function mutateDeclaration(graph, pick) {
    const value = pick([...graph.inputs, ...graph.outputs]);
    const { shape } = value;
    const resized = shape.with(pick([...shape.keys()]), Math.abs(pick(INTEGERS.slice(0, -1))));
    const change = pick([
      ...[undefined, shape.slice(1), [...shape, 1], resized, resized, resized].map((dims) => ({
        shape: dims,
      })),
      { dtype: pick(TYPES) },
    ]);
    Object.assign(value, change);
    return `${value.name} has ${JSON.stringify(change)}`;
  },
  function mutateWeightShape(graph, pick) {
    const value = pick(graph.initializers);
    const { shape } = value.initializer;
    const changed = pick([
      [1, ...shape],
      [...shape, 1],
      shape.toReversed(),
      [shape.reduce((a, b) => a * b, 1)],
    ]);
    graph.setInitializer(value, value.initializer.reshape(changed));
    return `${value.name} is [${changed}]`;
  },
  function mutateInput(graph, pick) {
    const node = pick(graph.nodes.filter(({ inputs }) => inputs.length > 0));
    const index = pick([...node.inputs.keys()]);
    const source = pick([
      undefined,
      pick(graph.inputs),
      pick(graph.initializers),
      pick(graph.nodes).outputs[0],
    ]);
    node.setInput(index, source);
    return `input ${index} of ${node} is ${source?.name}`;
  },
];

let gpu: Gpu;
beforeAll(async () => {
  gpu = await openGpu();
});
afterAll(() => gpu.dispose());

const STEPS = [[3, 4], [5]];

/** The logits after each of `STEPS`, joined. */
async function runEngine(model, config) {
  if (config) await optimize(model, { config });
  const engine = await createEngine(gpu, model, { contextLength: 64 });
  try {
    const cache = engine.createCache("short");
    const logits = [];
    for (const ids of STEPS) logits.push(...(await engine.logits(cache, ids)));
    return logits;
  } finally {
    engine.dispose();
  }
}

/** The same from ONNX Runtime's CPU provider. `inputs` are those of the model before its mutation. */
async function runOracle(model, inputs) {
  const session = await ort.InferenceSession.create(await encodeModel(model), {
    graphOptimizationLevel: "disabled",
    intraOpNumThreads: 1,
    logSeverityLevel: 4,
  });
  const createRow = (values) =>
    new ort.Tensor("int64", BigInt64Array.from(values, BigInt), [1, values.length]);
  const logits = [];
  let [outputs, length] = [{}, 0];
  try {
    for (const ids of STEPS) {
      const rows = {
        input_ids: ids,
        position_ids: ids.map((_, index) => length + index),
        attention_mask: new Array(length + ids.length).fill(1),
      };
      const feeds = inputs.map(({ name, dtype, shape }) => {
        if (rows[name]) return [name, createRow(rows[name])];
        const empty = new ort.Tensor(dtype, hostTensor(dtype, [0], []).data, [1, shape[1], 0, shape[3]]);
        return [name, outputs[name.replace(/^past(_key_values)?/, "present")] ?? empty];
      });
      outputs = await session.run(Object.fromEntries(feeds), { logSeverityLevel: 4 });
      const { type, dims, data } = outputs.logits;
      logits.push(...toNumbers({ dtype: type, shape: dims, data }).slice(-dims.at(-1)));
      length += ids.length;
    }
    return logits;
  } finally {
    await session.release();
  }
}

test.each([
  ["genai/qwen3-q4f16", "as it is", undefined], // The CPU provider lacks its Q/K norm, so there is no oracle.
  ["exports/phi3-dynamo", "optimized", 1e-3],
  ["exports/gemma3-dynamo", "optimized", 1e-3],
  ["exports/llama-dynamo", "as it is", 1e-3],
])(
  "a mutated %s, %s, gives ONNX Runtime's logits or a LongspanError",
  async (fixture, treatment, tolerance) => {
    const original = await loadModelFile(getFixturePath(`${fixture}/model.onnx`));
    const { inputs } = original.graph;
    const config =
      treatment === "optimized" && JSON.parse(readFileSync(getFixturePath(`${fixture}/config.json`), "utf8"));
    const unmutated = await runEngine(original.clone(), config);
    if (tolerance) expectClose(unmutated, await runOracle(original, inputs), tolerance);

    const failures = [];
    const counts = { rejected: 0, completed: 0, compared: 0 };
    const random = new Random(COUNT);
    for (let seed = 1; seed <= COUNT; seed++) {
      const pick = ([...items]) => items[random.integer(items.length)];
      const model = original.clone();
      const change = MUTATIONS[seed % MUTATIONS.length](model.graph, pick);
      try {
        const actual = await runEngine(model.clone(), config);
        counts.completed++;
        if (!tolerance) continue;
        // ONNX Runtime is stricter about declared types and shapes, and non-finite results are not specified.
        const expected = await runOracle(model, inputs).catch(() => undefined);
        if (expected?.every(Number.isFinite)) {
          expectClose(actual, expected, tolerance);
          counts.compared++;
        }
      } catch (error) {
        if (error instanceof LongspanError && error.code !== "gpu-validation") counts.rejected++;
        else failures.push(`${change}: ${error.stack}`);
      } finally {
        expect(gpu.liveBytes, change).toBe(0);
      }
    }
    expect(failures).toEqual([]);
    expect(Math.min(tolerance ? counts.compared : counts.completed, counts.rejected)).toBeGreaterThanOrEqual(
      COUNT / 10,
    );
  },
);

test("an int64 overflow in a decoder's kernels fails the step", async () => {
  const model = await loadModelFile(getFixturePath("exports/llama-dynamo/model.onnx"));
  const ids = model.graph.inputs.find(({ name }) => name === "input_ids");
  const embedding = ids.consumers.find(({ operator }) => operator === "Gather");
  const { op } = new GraphBuilder(model.graph, { before: embedding });
  embedding.setInput(1, op.Div(op.Mul(ids, 2 ** 30), 2 ** 30));
  await expect(runEngine(model, false)).rejects.toMatchObject({ code: "limit-exceeded" });
});
