import { GraphBuilder, inferShapes } from "@longspan/ir";
import { loadModelFile } from "@longspan/ir/node";
import { getFixturePath } from "@longspan/testing";
import { expect, test } from "vitest";
import { optimize } from "./optimize.js";
import { findStateSpecs } from "./state-specs.js";

function describeState(model) {
  inferShapes(model);
  return findStateSpecs(model.graph).map(({ kind, window, tensors }) => [
    kind,
    window,
    ...tensors.map(({ past, positionAxis }) => `${past.name}:${positionAxis}`),
  ]);
}

test("an export has a spec for each cache, and one for each layer once it is fused", async () => {
  const model = await loadModelFile(getFixturePath("exports/gemma3-dynamo/model.onnx"));
  expect(describeState(model).map(([kind]) => kind)).toEqual(new Array(4).fill("full"));
  await optimize(model);
  expect(describeState(model).map(([kind, window, ...tensors]) => [kind, window, tensors.length])).toEqual([
    ["sliding-window", 6, 2],
    ["full", undefined, 2],
  ]);
});

test("a pair of fixed shape is recurrent, and pairs with other names match by order", () => {
  const builder = new GraphBuilder();
  const { op } = builder;
  const x = builder.input("inputs_embeds", "float32", ["batch", "tokens", 4]);
  const append = (name, length) =>
    op.Concat(builder.input(name, "float32", ["batch", length, 4]), x, { axis: 1 });
  builder.output("logits", op.Identity(x));
  builder.output("a", op.Slice(append("conv", 3), [-3], [2 ** 31 - 1], [1]));
  builder.output("b", append("keys", "past"));
  expect(describeState(builder.model())).toEqual([
    ["recurrent", undefined, "conv:undefined"],
    ["full", undefined, "keys:1"],
  ]);
});

test.each([
  [3, ["sliding-window", 5]],
  [9, ["sliding-window", 9]],
  [-1, ["full", undefined]],
])("a cache that a second layer reads with a window of %i is %j", (window, expected) => {
  const builder = new GraphBuilder();
  const query = builder.input("inputs_embeds", "float32", [1, "tokens", 8]);
  const lengths = [builder.input("seqlens_k", "int32", [1]), builder.input("total", "int32", [])];
  const pasts = ["k", "v"].map((name) => builder.input(name, "float32", [1, 1, "past", 8]));
  const attend = (x, keys, caches, local_window_size) =>
    builder.op.GroupQueryAttention(x, keys, keys, ...caches, ...lengths, {
      num_heads: 1,
      kv_num_heads: 1,
      local_window_size,
    });
  const [hidden, ...presents] = attend(query, query, pasts, 5);
  builder.output("logits", attend(hidden, builder.op.Slice(query, [0], [0], [1]), presents, window)[0]);
  expect(describeState(builder.model())).toEqual([[...expected, "k:2", "v:2"]]);
});
