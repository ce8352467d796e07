import { hostTensor } from "@longspan/ir";
import { Random } from "@longspan/testing";
import { expect, test } from "vitest";
import { useGpu } from "../../test/gpu.js";
import {
  createRandomTensor,
  createSingleNodeModel,
  expectSameOutputs,
  runOracle,
  runSession,
} from "../../test/single-node.js";

const gpu = useGpu();
const [BATCH, TOKENS, HEADS, SIZE, POSITIONS] = [2, 3, 5, 16, 20];
const IDS = {
  each: hostTensor("int64", [BATCH, TOKENS], [0, 19, 7, 3, 3, 11]),
  start: hostTensor("int64", [1], [17]),
};

function createRotaryNode({ operator, ids, rank = 3, channels = SIZE, interleaved = 0, dtype = "float32" }) {
  const random = new Random(channels);
  const x = createRandomTensor(
    random,
    dtype,
    ...(rank === 3 ? [BATCH, TOKENS, HEADS * SIZE] : [BATCH, HEADS, TOKENS, SIZE]),
  );
  const [cos, sin] = [0, 1].map(() =>
    createRandomTensor(random, dtype, ...(ids ? [POSITIONS] : [BATCH, TOKENS]), channels / 2),
  );
  const inputs = operator === "RotaryEmbedding" ? { x, cos, sin, ids } : { x, ids, cos, sin };
  const attributes = {
    interleaved,
    num_heads: HEADS,
    rotary_embedding_dim: channels === SIZE ? 0 : channels,
  };
  return createSingleNodeModel(operator, inputs, attributes, ["y"]);
}

const FORMS = [
  { operator: "RotaryEmbedding", positions: "each" },
  { operator: "RotaryEmbedding", positions: "none" },
  { operator: "com.microsoft.RotaryEmbedding", positions: "each" },
  { operator: "com.microsoft.RotaryEmbedding", positions: "start" },
];

test.each(FORMS)(
  "$operator with $positions of the ids agrees with ONNX Runtime",
  async ({ operator, positions }) => {
    const variants = [
      {},
      { rank: 4, interleaved: 1 },
      { channels: 6 },
      { rank: 4, channels: 8, dtype: "float16" },
    ];
    for (const variant of variants) {
      const node = createRotaryNode({ operator, ids: IDS[positions], ...variant });
      const tolerance = variant.dtype ? 2e-3 : 1e-6;
      expectSameOutputs(
        await runSession(gpu(), node),
        await runOracle(node),
        tolerance,
        JSON.stringify(variant),
      );
    }
  },
);

test("a position past the table is rejected", async () => {
  const node = createRotaryNode({
    operator: "com.microsoft.RotaryEmbedding",
    ids: hostTensor("int64", [1], [18]),
  });
  const expectedError = { code: "invalid-input", message: expect.stringContaining("position_ids holds 18") };
  await expect(runSession(gpu(), node)).rejects.toMatchObject(expectedError);
});
