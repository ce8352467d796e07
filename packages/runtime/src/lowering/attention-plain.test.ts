import { elementCount, hostTensor } from "@longspan/ir";
import { Random } from "@longspan/testing";
import { test } from "vitest";
import { useGpu } from "../../test/gpu.js";
import {
  createRandomTensor,
  createSingleNodeModel,
  expectSameOutputs,
  runOracle,
  runSession,
} from "../../test/single-node.js";

const gpu = useGpu();
const listSeeds = (count) =>
  Array.from({ length: Number(process.env.LONGSPAN_SEEDS ?? count) }, (_, seed) => seed);

/** ONNX Runtime writes a masked key's logit as the lowest float, or as −∞. */
function normalizeMaskedScores({ scores, ...others }) {
  const data = scores?.data.map((x) => (x < -1e30 ? Number.NEGATIVE_INFINITY : x));
  return scores ? { ...others, scores: { ...scores, data } } : others;
}

async function expectAgreement(node, label) {
  expectSameOutputs(
    await runSession(gpu(), node),
    normalizeMaskedScores(await runOracle(node)),
    1e-4,
    JSON.stringify(label),
  );
}

/** Random flags, of which the first in each row is set, so that no row is fully masked. */
function createRandomMask(random, dtype, shape) {
  return hostTensor(
    dtype,
    shape,
    random.integers(elementCount(shape), 2).map((flag, i) => (i % shape.at(-1) ? flag : 1)),
  );
}

test.each(listSeeds(14))("Attention agrees with ONNX Runtime, seed %i", async (seed) => {
  const random = new Random(seed);
  const [batch, tokens, newKeyCount, kvHeads] = [
    random.choice(1, 2),
    random.choice(1, 4),
    random.choice(4, 6),
    random.choice(1, 2),
  ];
  const [heads, size, valueSize] = [kvHeads * random.choice(1, 3), random.choice(8, 6), random.choice(8, 10)];
  const [past, rank] = [random.maybe(5), random.choice(3, 4)];
  const total = newKeyCount + (past ?? 0);
  const floats = (...shape) => createRandomTensor(random, "float32", ...shape);
  const createRows = (count, length, width) =>
    rank === 4 ? floats(batch, count, length, width) : floats(batch, length, count * width);
  const maskShape = random.choice([tokens, total], [batch, 1, tokens, total], [1, heads, tokens, total]);
  const inputs = {
    query: createRows(heads, tokens, size),
    key: createRows(kvHeads, newKeyCount, size),
    value: createRows(kvHeads, newKeyCount, valueSize),
    mask: random.choice(undefined, floats(...maskShape), createRandomMask(random, "bool", maskShape)),
    pastKey: past && floats(batch, kvHeads, past, size),
    pastValue: past && floats(batch, kvHeads, past, valueSize),
    keyLengths: past ? undefined : random.maybe(hostTensor("int64", [batch], [newKeyCount, 4].slice(-batch))),
  };
  const mode = random.maybe(random.integer(4));
  const attributes = {
    ...(rank === 3 && { q_num_heads: heads, kv_num_heads: kvHeads }),
    // ONNX Runtime ignores is_causal for a single query after a past; the standard does not.
    is_causal: tokens === 1 && past ? 0 : random.choice(0, 1),
    scale: random.maybe(0.5),
    softcap: random.maybe(1.5),
    qk_matmul_output_mode: mode,
  };
  const outputs = ["output", past && "presentKey", past && "presentValue", mode !== undefined && "scores"];
  while (!outputs.at(-1)) outputs.pop();
  const shapes = Object.values(inputs).map((input) => input && `${input.dtype} ${input.shape}`);
  await expectAgreement(createSingleNodeModel("Attention", inputs, attributes, outputs, 24), [
    shapes,
    attributes,
  ]);
});

test("Attention's windows equal the corresponding mask", async () => {
  const random = new Random(1);
  const [query, key, value] = [0, 1, 2].map(() => createRandomTensor(random, "float32", 1, 2, 7, 8));
  const windowMask = Array.from({ length: 49 }, (_, i) => (i % 7) - Math.floor(i / 7)).map((distance) =>
    Number(distance >= -2 && distance <= 1),
  );
  const windowed = createSingleNodeModel(
    "Attention",
    { query, key, value },
    { left_window_size: 2, right_window_size: 1 },
    ["y"],
    25,
  );
  const masked = createSingleNodeModel(
    "Attention",
    { query, key, value, mask: hostTensor("bool", [7, 7], windowMask) },
    {},
    ["y"],
  );
  expectSameOutputs(await runSession(gpu(), windowed), await runOracle(masked), 1e-4);
});

test.each(listSeeds(10))("MultiHeadAttention agrees with ONNX Runtime, seed %i", async (seed) => {
  const random = new Random(100 + seed);
  const [batch, tokens, heads, size] = [
    random.choice(1, 2),
    random.choice(1, 4),
    random.choice(1, 3),
    random.choice(8, 6),
  ];
  const isCached = random.maybe(true);
  const past = isCached ? undefined : random.choice(undefined, 5);
  const total = isCached ? 6 : tokens + (past ?? 0);
  const floats = (...shape) => createRandomTensor(random, "float32", ...shape);
  const createNewRows = () =>
    isCached ? floats(batch, heads, total, size) : floats(batch, tokens, heads * size);
  const inputs = {
    query: floats(batch, tokens, heads * size),
    key: createNewRows(),
    value: createNewRows(),
    bias: random.maybe(floats(3 * heads * size)),
    padding: random.choice(
      undefined,
      hostTensor("int32", [batch], [total, Math.ceil(total / 2)].slice(-batch)),
      createRandomMask(random, "int32", [batch, total]),
      createRandomMask(random, "int32", [batch, tokens, total]),
    ),
    attentionBias: random.maybe(floats(random.choice(1, batch), random.choice(1, heads), tokens, total)),
    pastKey: past && floats(batch, heads, past, size),
    pastValue: past && floats(batch, heads, past, size),
  };
  const attributes = {
    num_heads: heads,
    unidirectional: random.choice(0, 1),
    scale: random.maybe(0.5),
    mask_filter_value: random.maybe(-2.5),
  };
  const outputs = isCached
    ? ["output"]
    : ["output", "presentKey", "presentValue", "scores"].slice(0, random.choice(3, 4));
  const shapes = Object.values(inputs).map((input) => input?.shape);
  await expectAgreement(
    createSingleNodeModel("com.microsoft.MultiHeadAttention", inputs, attributes, outputs),
    [shapes, attributes],
  );
});
