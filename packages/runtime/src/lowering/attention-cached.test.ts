import { hostTensor, viewAsNumbers } from "@longspan/ir";
import {
  dynamicSparseAttentionReference,
  groupQueryAttentionReference,
  rmsNormReference,
} from "@longspan/kernels-webgpu/reference";
import { expectClose, Random } from "@longspan/testing";
import { describe, expect, test } from "vitest";
import { useGpu } from "../../test/gpu.js";
import {
  createRandomTensor,
  createSingleNodeModel,
  expectSameOutputs,
  runOracle,
  runSession,
} from "../../test/single-node.js";
import { Session } from "../index.js";

const gpu = useGpu();
const listSeeds = (count) =>
  Array.from({ length: Number(process.env.LONGSPAN_SEEDS ?? count) }, (_, seed) => seed);
const OUTPUTS = ["output", "keyCache", "valueCache"];
const POSITIONS = 64;
const SMALL = {
  batch: 1,
  tokens: 2,
  heads: 4,
  kvHeads: 2,
  headSize: 16,
  totalLength: 8,
  pastCapacity: 8,
  lengths: [5],
};

// A case is written as the kernel's options, which the references take too. Feeds have the operands' names.

function createSharedInputs(random, options) {
  const { batch, tokens, heads, kvHeads, headSize, qkv, pastCapacity, rotary, norm, sink, cacheType } =
    options;
  const floats = (...shape) => createRandomTensor(random, options.dtype ?? "float32", ...shape);
  const createNewRows = () =>
    qkv === "packed" ? undefined : floats(batch, qkv === "query-only" ? 0 : tokens, kvHeads * headSize);
  const createPast = () => {
    const shape = [batch, kvHeads, pastCapacity, cacheType === "int4" ? headSize / 2 : headSize];
    if (!cacheType) return pastCapacity > 0 ? floats(...shape) : undefined;
    return hostTensor(
      cacheType === "int4" ? "uint8" : "int8",
      shape,
      random.bytes(shape.reduce((a, b) => a * b)),
    );
  };
  return {
    head: {
      query: floats(batch, tokens, (qkv === "packed" ? heads + 2 * kvHeads : heads) * headSize),
      key: createNewRows(),
      value: createNewRows(),
      pastKey: createPast(),
      pastValue: createPast(),
    },
    positions: {
      seqlensK: hostTensor(
        "int32",
        [batch],
        options.lengths.map((length) => length - 1),
      ),
      total: hostTensor("int32", [], [options.totalLength]),
      cos: rotary && floats(POSITIONS, rotary.channels / 2),
      sin: rotary && floats(POSITIONS, rotary.channels / 2),
      positionIds:
        rotary?.positionIds && hostTensor("int64", [batch, tokens], random.integers(batch * tokens, 40)),
    },
    norms: { queryNorm: norm && floats(headSize), keyNorm: norm && floats(headSize) },
    headSink: sink === "f32" ? floats(heads) : undefined,
    floats,
  };
}

function getSharedAttributes({ heads, kvHeads, scale, rotary, sink, norm }) {
  return {
    num_heads: heads,
    kv_num_heads: kvHeads,
    scale,
    do_rotary: rotary && 1,
    rotary_interleaved: rotary?.interleaved && 1,
    smooth_softmax: sink && 1,
    qk_norm_epsilon: norm?.epsilon,
  };
}

function createGqaNode(random, options, outputs = OUTPUTS) {
  const { tokens, kvHeads, headSize, totalLength, bias, cacheType, scaleKind, scores } = options;
  const { head, positions, norms, headSink, floats } = createSharedInputs(random, options);
  const scaleCount = scaleKind === "PER_CHANNEL" ? kvHeads * headSize : 1;
  const steps = () => random.floats(scaleCount).map((x) => (1.2 + x / 2) / (cacheType === "int8" ? 160 : 10));
  const scale = () => cacheType && hostTensor("float32", [scaleCount], steps());
  const inputs = {
    ...head,
    ...positions,
    bias: bias && floats(bias.batch, bias.heads, tokens, totalLength),
    headSink,
    keyScale: scale(),
    valueScale: scale(),
    ...norms,
  };
  const attributes = {
    ...getSharedAttributes(options),
    local_window_size: options.window,
    sliding_window_cache: options.windowedCache && 1,
    causal: options.causal === false ? 0 : undefined,
    softcap: options.softcap,
    qk_output: { logits: 1, probabilities: 2 }[scores],
    ...(cacheType && {
      k_quant_type: scaleKind,
      v_quant_type: scaleKind,
      kv_cache_bit_width: Number(cacheType.at(-1)),
    }),
  };
  return createSingleNodeModel(
    "com.microsoft.GroupQueryAttention",
    inputs,
    attributes,
    scores ? [...outputs, "scores"] : outputs,
  );
}

function createRandomSharedOptions(random) {
  const [kvHeads, headSize] = [random.choice(1, 2), random.choice(16, 32)];
  const channels = random.choice(16, headSize);
  return {
    kvHeads,
    heads: kvHeads * random.choice(1, 3),
    headSize,
    qkv: random.choice("packed", "separate"),
    scale: random.maybe(0.5),
    rotary: random.choice(
      undefined,
      { channels, positions: POSITIONS, interleaved: random.maybe(true), positionIds: random.maybe(true) },
      { channels, positions: POSITIONS },
    ),
    sink: random.maybe(random.choice("zero", "f32")),
  };
}

const SCENARIOS = {
  "first prompt": { batch: 2, tokens: 7, lengths: [7, 7], totalLength: 7, pastCapacity: 0 },
  "padded first prompt": { batch: 2, tokens: 6, lengths: [6, 3], totalLength: 6, pastCapacity: 9 },
  "later prompt": { batch: 1, tokens: 3, lengths: [12], totalLength: 12, pastCapacity: 9 },
  "growing decode": { batch: 2, tokens: 1, lengths: [4, 10], totalLength: 10, pastCapacity: 9 },
  "fixed decode": { batch: 2, tokens: 1, lengths: [11, 3], totalLength: 11, pastCapacity: 16 },
  "overstated total": { batch: 1, tokens: 4, lengths: [9], totalLength: 16, pastCapacity: 16 },
  "shared KV": { batch: 1, tokens: 2, lengths: [9], totalLength: 9, pastCapacity: 9, qkv: "query-only" },
  "windowed decode": {
    batch: 2,
    tokens: 1,
    lengths: [19, 22],
    totalLength: 22,
    pastCapacity: 6,
    window: 4,
    windowedCache: true,
  },
  "windowed prompt": {
    batch: 1,
    tokens: 9,
    lengths: [20],
    totalLength: 20,
    pastCapacity: 6,
    window: 4,
    windowedCache: true,
  },
};

function createRandomGqaOptions(random, scenario) {
  const shared = createRandomSharedOptions(random);
  // ONNX Runtime's windowed int4 cache needs heads of 32.
  const isQuantizable = scenario.pastCapacity > 0 && (!scenario.windowedCache || shared.headSize === 32);
  return {
    ...shared,
    ...(!scenario.window && random.maybe(random.choice({ window: 3 }, { causal: false }))),
    ...scenario,
    capacity: scenario.windowedCache
      ? scenario.pastCapacity
      : Math.max(scenario.pastCapacity, scenario.totalLength),
    softcap: random.maybe(1.5),
    bias: random.maybe({ batch: random.choice(1, scenario.batch), heads: random.choice(1, shared.heads) }),
    scores: scenario.windowedCache ? undefined : random.maybe(random.choice("logits", "probabilities")),
    cacheType: isQuantizable ? random.maybe(random.choice("int8", "int4")) : undefined,
    scaleKind: random.choice("PER_TENSOR", "PER_CHANNEL"),
  };
}

function toKernelOptions({ lengths, dtype, scaleKind, ...options }) {
  return options;
}

/** Without `total`, which is an option of the kernels, and without empty tensors. */
function toKernelInputs({ total, ...feeds }) {
  return Object.fromEntries(
    Object.entries(toReferenceValues(feeds)).filter(([, values]) => values.length > 0),
  );
}

/** An int4 cache is the only uint8 tensor; the references take its levels. */
function toReferenceValues(tensors) {
  const unpackLevels = (bytes) => Array.from(bytes).flatMap((byte) => [(byte & 15) - 8, (byte >> 4) - 8]);
  return Object.fromEntries(
    Object.entries(tensors).map(([name, tensor]) => [
      name,
      tensor.dtype === "uint8" ? unpackLevels(tensor.data) : viewAsNumbers(tensor),
    ]),
  );
}

/** Leaves out what ONNX Runtime does not define: padding tokens, scores past a length, and unused windowed rows. */
function createIsDefined(
  { batch, tokens, kvHeads, lengths, totalLength, windowedCache, window, capacity },
  outputs,
) {
  return (name, index) => {
    const perBatch = outputs[name].length / batch;
    const [length, offset] = [lengths[Math.floor(index / perBatch)], index % perBatch];
    if (name === "output") return offset < (length * perBatch) / tokens;
    if (name === "scores")
      return offset % totalLength < length && Math.floor(offset / totalLength) % tokens < length;
    if (!windowedCache) return true;
    const evicted = capacity - window + 1;
    const kept = length - evicted * Math.ceil((length - capacity) / evicted);
    const perHead = perBatch / kvHeads;
    return offset % perHead < (kept * perHead) / capacity;
  };
}

describe("GroupQueryAttention", () => {
  const cases = Object.keys(SCENARIOS).flatMap((name, index) =>
    listSeeds(4).map((seed) => [name, 100 * seed + index]),
  );

  test.each(cases)(
    "%s: the session and the reference agree with ONNX Runtime, seed %i",
    async (name, seed) => {
      const random = new Random(seed);
      const options = createRandomGqaOptions(random, SCENARIOS[name]);
      const node = createGqaNode(random, options);
      const label = JSON.stringify(options);
      const expected = await runOracle(node);
      const actual = await runSession(gpu(), node);
      const reference = groupQueryAttentionReference(toKernelOptions(options), toKernelInputs(node.feeds));

      const [oracle, actualValues] = [toReferenceValues(expected), toReferenceValues(actual)];
      const isDefined = createIsDefined(options, oracle);
      for (const [output, { dtype, shape }] of Object.entries(expected)) {
        const filterDefined = (values) =>
          Array.from(values[output]).filter((_, index) => isDefined(output, index));
        expect(actual[output]).toMatchObject({ dtype, shape });
        expectClose(filterDefined(actualValues), filterDefined(oracle), 1e-4, `${output} ${label}`);
        expectClose(filterDefined(reference), filterDefined(oracle), 1e-4, `reference ${output} ${label}`);
      }
    },
  );

  test("float16 agrees with ONNX Runtime", async () => {
    const node = createGqaNode(new Random(1), { ...SMALL, dtype: "float16", rotary: { channels: 16 } });
    expectSameOutputs(await runSession(gpu(), node), await runOracle(node), 3e-3);
  });

  test("Q/K norm equals normalizing first, and the reference agrees", async () => {
    const options = {
      ...SMALL,
      capacity: 8,
      rotary: { channels: 16, positions: POSITIONS },
      norm: { epsilon: 0.01 },
    };
    const node = createGqaNode(new Random(2), options);
    const plain = createGqaNode(new Random(2), { ...options, norm: undefined });
    for (const name of ["query", "key"]) {
      const { shape, data } = node.feeds[name];
      const inputs = { x: data, gamma: node.feeds[`${name}Norm`].data };
      const { y } = rmsNormReference({ rows: data.length / 16, width: 16, epsilon: 0.01 }, inputs);
      plain.feeds[name] = hostTensor("float32", shape, y);
    }
    const expected = await runOracle(plain);
    expectSameOutputs(await runSession(gpu(), node), expected, 1e-4);
    expectClose(
      groupQueryAttentionReference(toKernelOptions(options), toKernelInputs(node.feeds)).output,
      expected.output.data,
    );
  });

  test("a batch of later prompts, which ONNX Runtime rejects, agrees with the reference", async () => {
    const options = { ...SMALL, batch: 2, lengths: [8, 3] };
    const node = createGqaNode(new Random(3), options, ["output"]);
    const { output } = await runSession(gpu(), node);
    expectClose(
      output.data,
      groupQueryAttentionReference(toKernelOptions(options), toKernelInputs(node.feeds)).output,
    );
  });

  test("a cache kept on the device is updated in place, in one dispatch", async () => {
    const options = { ...SMALL, tokens: 1, qkv: "packed" };
    const node = createGqaNode(new Random(4), options);
    const session = await Session.create(gpu(), node.model);
    const replay = await session.replay(node.feeds, { state: ["pastKey", "pastValue"] });
    const { output, keyCache } = await replay.run({ outputs: OUTPUTS });
    const { pastKey, pastValue, ...others } = toKernelInputs(node.feeds);
    const inPlace = { ...others, keyCache: pastKey, valueCache: pastValue };
    const expected = groupQueryAttentionReference(
      toKernelOptions({ ...options, pastCapacity: undefined }),
      inPlace,
    );
    expect(replay.dispatchCount).toBe(1);
    expectClose(output.data, expected.output);
    expectClose(keyCache.data, expected.keyCache, 0);
    replay.dispose();
    session.dispose();
  });

  test.each([[9], [1], [-3]])("rejects a length of %i", async (length) => {
    const run = runSession(gpu(), createGqaNode(new Random(5), { ...SMALL, lengths: [length] }));
    await expect(run).rejects.toMatchObject({
      code: "invalid-input",
      message: expect.stringContaining("seqlens_k[0]"),
    });
  });

  test("rejects a head size above 512, by name", async () => {
    const run = runSession(gpu(), createGqaNode(new Random(6), { ...SMALL, headSize: 520 }));
    await expect(run).rejects.toMatchObject({
      code: "unsupported-feature",
      message: expect.stringContaining("head size"),
    });
  });
});

describe("DynamicSparseAttention", () => {
  test.each(listSeeds(8))(
    "the session and the reference agree with ONNX Runtime's WebGPU kernel, seed %i",
    async (seed) => {
      const random = new Random(5000 + seed);
      const shared = createRandomSharedOptions(random);
      const { batch, tokens, lengths, totalLength, pastCapacity } =
        SCENARIOS[random.choice("first prompt", "fixed decode", "overstated total")];
      const options = {
        ...shared,
        ...{ batch, tokens, lengths, totalLength, pastCapacity },
        capacity: pastCapacity || tokens,
        maxSelected: 5,
        rotary: shared.rotary && { ...shared.rotary, offset: shared.headSize - shared.rotary.channels },
        norm: random.maybe({ epsilon: 0.01 }),
        auxiliary: seed % 2 === 0 ? undefined : { rows: 6, window: 3, sharedKv: random.maybe(true) },
      };
      const { auxiliary, kvHeads, headSize } = options;
      const { head, positions, norms, headSink, floats } = createSharedInputs(random, options);
      const selections = Array.from({ length: batch * tokens }, (_, query) => {
        const rows = auxiliary?.rows ?? lengths[Math.floor(query / tokens)] - tokens + (query % tokens) + 1;
        return [...new Set(random.integers(random.integer(6), rows))];
      });
      const padded = selections.flatMap((rows) => [...rows, -1, -1, -1, -1, -1].slice(0, 5));
      const createAuxiliaryRows = () => auxiliary && floats(batch, kvHeads, auxiliary.rows, headSize);
      const inputs = {
        ...head,
        auxiliaryKey: createAuxiliaryRows(),
        auxiliaryValue: auxiliary?.sharedKv ? undefined : createAuxiliaryRows(),
        selectedIndices: hostTensor("int32", [batch * tokens, 5], padded),
        selectedCounts: hostTensor(
          "int32",
          [batch * tokens],
          selections.map((rows) => rows.length),
        ),
        ...positions,
        ...norms,
        headSink,
      };
      const attributes = {
        ...getSharedAttributes(options),
        rotary_offset: options.rotary?.offset,
        local_window_size: auxiliary?.window,
        auxiliary_kv_shared: auxiliary?.sharedKv && 1,
        ...(auxiliary && { attention_mode: "local_plus_selected", selected_kv_source: "auxiliary" }),
      };
      const node = createSingleNodeModel("com.microsoft.DynamicSparseAttention", inputs, attributes, OUTPUTS);
      const label = JSON.stringify(options);
      const expected = await runOracle(node, "webgpu");

      expectSameOutputs(await runSession(gpu(), node), expected, 1e-4, label);
      const reference = dynamicSparseAttentionReference(
        toKernelOptions({ ...options, totalLength: undefined }),
        toKernelInputs(node.feeds),
      );
      for (const name of OUTPUTS)
        expectClose(reference[name], expected[name].data, 1e-4, `reference ${name} ${label}`);
    },
  );
});
