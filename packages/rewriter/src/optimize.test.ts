import { createComputedSource, encodeModel, loadModel, printModel, Tensor } from "@longspan/ir";
import { loadModelFile } from "@longspan/ir/node";
import { expectClose, getFixturePath } from "@longspan/testing";
import { describe, expect, it } from "vitest";
import { computeChunkedLogits, createEmptyCaches, EXPORTS, loadExport } from "../test/exports.js";
import { createOrtTensor, getOpTypes, openOracle, readOrtTensor } from "../test/oracle.js";
import { capture, optimize, rule } from "./index.js";

const VOCABULARY_SIZE = 48;
const LONG_ROPE_THRESHOLD = 12;
const ones = (count) => new Array(count).fill(1);
const countNodes = (model, opType) => getOpTypes(model).filter((name) => name === opType).length;

describe.each(EXPORTS)("%s", (name) => {
  it("fuses when no size has a name and no inner shape is declared", async () => {
    const { model, config } = await loadExport(name);
    for (const input of model.graph.inputs)
      input.shape = input.shape.map((dim) => (typeof dim === "number" ? dim : null));
    for (const node of model.graph) for (const output of node.outputs) output.shape = undefined;
    expect(await optimize(model, { config })).toMatchObject({
      rules: { "rotary-in-attention": 2 },
      declines: [],
    });
    expect(model.graph.inputs[0].shape).toEqual([null, null]);
  });

  it.each([{ repackWeights: false }, { repackWeights: true }])(
    "fuses, and gives transformers' logits with %o",
    async (options) => {
      const { model, config, expected } = await loadExport(name);
      const report = await optimize(model, { config, ...options });

      expect(report.declines).toEqual([]);
      expect(countNodes(model, "GroupQueryAttention")).toBe(2);
      expect(model.graph.inputs.map((input) => input.name)).not.toContain("position_ids");
      const rank4Nodes = model.graph.nodes.filter((node) => node.outputs[0].shape?.length === 4);
      expect(
        rank4Nodes.filter(({ opType }) => opType !== "Reshape" && opType !== "SimplifiedLayerNormalization"),
      ).toEqual([]);

      // Gemma's window is 6 tokens. A cache has one set of LongRoPE factors, so each set gets a new cache.
      const tolerance = name.includes("float16") ? 3e-2 : 2e-4;
      const chunks = expected.shortLogits
        ? [LONG_ROPE_THRESHOLD + 1, 3, ...ones(4)]
        : [4, ...ones(5), 7, ...ones(4)];
      expectClose(await computeChunkedLogits(model, expected.ids, [20]), expected.logits, tolerance);
      expectClose(await computeChunkedLogits(model, expected.ids, chunks), expected.logits, tolerance);
      if (expected.shortLogits) {
        expectClose(
          await computeChunkedLogits(model, expected.ids, [LONG_ROPE_THRESHOLD]),
          expected.shortLogits,
          tolerance,
        );
        expectClose(
          await computeChunkedLogits(model, expected.ids, [LONG_ROPE_THRESHOLD - 3, 1, 1, 1]),
          expected.shortLogits,
          tolerance,
        );
      }

      const saved = await loadModel(await encodeModel(model));
      for (const candidate of [model, saved]) {
        const { rules, passes, nodesAfter } = await optimize(candidate, { config, ...options });
        expect({ rules, passes, nodesAfter }).toEqual({
          rules: {},
          passes: {},
          nodesAfter: report.nodesAfter,
        });
      }
    },
  );
});

describe("LongRoPE", () => {
  it("chooses the tables by the width of the mask, in about as many nodes as the builder takes", async () => {
    const builderModel = await loadModelFile(getFixturePath("genai/phi3-int4/model.onnx"));
    for (const name of ["phi3-dynamo", "phi3-optimum"]) {
      const { model, config } = await loadExport(name);
      await optimize(model, { config: { ...config, model_type: "unheard-of" }, repackWeights: true });
      const [ifNode] = model.graph.nodes.filter((node) => node.opType === "If");
      const length = ifNode.input(0).producer.input(0);
      expect(length.producer.input(0).producer.input(0).name).toBe("attention_mask");
      expect(ifNode.outputs[0].consumers.map((node) => node.opType)).toEqual([
        "GroupQueryAttention",
        "GroupQueryAttention",
      ]);
      expect(model.graph.nodeCount).toBeLessThanOrEqual(
        builderModel.graph.nodeCount - countNodes(builderModel, "Constant") + 3, // The builder does not check the padding.
      );
    }
  });

  it.each([
    ["phi3-dynamo", 1],
    ["phi3-optimum", 0],
  ])("keeps the behavior of %s when there is no config", async (name, ifCount) => {
    const { model, expected } = await loadExport(name);
    const chunks = [LONG_ROPE_THRESHOLD - 1, 1, 1, 7];
    const before = await computeChunkedLogits(model, expected.ids, chunks);
    await optimize(model, { maxPositions: 32 });
    expect([countNodes(model, "GroupQueryAttention"), countNodes(model, "If")]).toEqual([2, ifCount]);
    expectClose(await computeChunkedLogits(model, expected.ids, chunks), before, 2e-4);
  });

  it("rejects the config of another model", async () => {
    const { model, config } = await loadExport("phi3-optimum");
    await expect(optimize(model, { config: { ...config, rope_theta: 500 } })).rejects.toMatchObject({
      code: "config-mismatch",
    });
  });
});

describe.each(["llama-dynamo", "gemma3-optimum", "llama-optimum-4.48", "mistral-optimum-4.36"])(
  "padding in %s",
  (name) => {
    async function runWithMask(secondRow) {
      const { model, config, expected } = await loadExport(name);
      await optimize(model, { config });
      const ids = expected.ids.slice(0, 5);
      const outputs = await (await openOracle(model))({
        ...createEmptyCaches(model, 2),
        input_ids: createOrtTensor("int64", [2, 5], [...ids, ...ids]),
        attention_mask: createOrtTensor("int64", [2, 5], [...ones(5), ...secondRow]),
      });
      return { logits: readOrtTensor(outputs.logits), expected: expected.logits };
    }

    it("is handled on the right", async () => {
      const { logits, expected } = await runWithMask([1, 1, 1, 0, 0]);
      const expectedLogits = [
        ...expected.slice(0, 5 * VOCABULARY_SIZE),
        ...expected.slice(0, 3 * VOCABULARY_SIZE),
      ];
      expectClose(logits.slice(0, 8 * VOCABULARY_SIZE), expectedLogits, 2e-4);
    });

    it.each([[[0, 0, 1, 1, 1]], [[1, 1, 0, 1, 1]], [[1, 0, 1, 0, 0]], [[0, 0, 0, 0, 0]]])(
      "fails for %j",
      async (mask) => {
        await expect(runWithMask(mask)).rejects.toThrow("attention_mask_must_be_right_padded");
      },
    );
  },
);

it("gives a model the same result whichever models came before it", async () => {
  const optimizeAndPrint = async (name) => {
    const { model, config } = await loadExport(name);
    await optimize(model, { config });
    return printModel(model);
  };
  const first = await optimizeAndPrint("gemma3-dynamo");
  await optimizeAndPrint("phi3-optimum");
  expect((await Promise.all([optimizeAndPrint("llama-dynamo"), optimizeAndPrint("gemma3-dynamo")]))[1]).toBe(
    first,
  );
});

it.each([{}, { quantize: 4 }])("reads no matrix, with %o", async (options) => {
  const { model, config } = await loadExport("llama-dynamo-unoptimized");
  const read = [];
  for (const value of model.graph.initializers) {
    const stored = value.tensor;
    if (stored.shape.length < 2) continue;
    const source = createComputedSource(stored.byteLength, (offset, length) => {
      read.push(value.name);
      return stored.read(offset, length);
    });
    model.graph.setInitializer(value, new Tensor(stored.dtype, stored.shape, source));
  }
  const report = await optimize(model, { config, ...options });
  expect(report.rules["group-query-attention"]).toBe(2);
  expect(read).toEqual([]);
});

it.each(["llama-int4", "phi3-int4"])("only fuses the activations of the builder's %s", async (name) => {
  const model = await loadModelFile(getFixturePath(`genai/${name}/model.onnx`));
  const report = await optimize(model);
  expect(report.rules).toEqual({ silu: 2 });
  expect(report.declines).toEqual([]);
});

it("runs the caller's rules and passes", async () => {
  const { model, config } = await loadExport("llama-dynamo");
  const relu = rule("relu-for-silu", {
    variables: { x: capture.value },
    match: (op, { x }) => op.QuickGelu(x, { alpha: 1 }),
    rewrite: (op, { x }) => op.Relu(x),
  });
  const counting = { name: "count-relus", run: (inputModel) => countNodes(inputModel, "Relu") };
  const report = await optimize(model, { config, rules: [relu], passes: [counting] });
  expect([report.rules["relu-for-silu"], report.passes["count-relus"]]).toEqual([2, 2]);
});
