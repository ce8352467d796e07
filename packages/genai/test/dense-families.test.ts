import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createEngine } from "@longspan/runtime";
import { expectClose, getFixturePath } from "@longspan/testing";
import { copyFixture, patchJson } from "@longspan/testing/files";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadGraph } from "../src/node/index.js";
import { readCases } from "./cases.js";
import { createTestEngine, describeFamily, getSharedGpu } from "./family-suite.js";

const FAMILIES = ["granite", "granitemoehybrid", "smollm3", "ministral3", "gemma4"];

for (const family of FAMILIES) describeFamily(family);

/** A copy of a fixture with `changes` in its decoder's config. */
function copyWithConfig(family: string, changes: object): string {
  const directory = copyFixture(`checkpoints/${family}`);
  const path = join(directory, "config.json");
  const { text_config } = JSON.parse(readFileSync(path, "utf8"));
  patchJson(path, text_config ? { text_config: { ...text_config, ...changes } } : changes);
  return directory;
}

test.each([
  ["granitemoehybrid", { layer_types: ["attention", "mamba"] }, "unsupported-model", "Mamba layers"],
  ["granitemoehybrid", { layer_types: null }, "unsupported-model", "Mamba layers"],
  ["granitemoehybrid", { num_local_experts: 4 }, "unsupported-model", '"num_local_experts" is 4'],
  ["granite", { residual_multiplier: 0 }, "invalid-config", '"residual_multiplier" is 0'],
  ["smollm3", { no_rope_layers: [1] }, "invalid-config", '"no_rope_layers" has 1 entries'],
  ["ministral3", { quantization_config: { quant_method: "fp8" } }, "unsupported-model", "fp8"],
  [
    "ministral3",
    { rope_parameters: { llama_4_scaling_beta: 0.1 } },
    "invalid-config",
    "original_max_position",
  ],
  ["gemma4", { enable_moe_block: true }, "unsupported-model", '"enable_moe_block"'],
  ["gemma4", { attention_k_eq_v: true }, "unsupported-model", '"attention_k_eq_v"'],
  ["gemma4", { use_bidirectional_attention: "all" }, "unsupported-model", '"use_bidirectional_attention"'],
  ["gemma4", { per_layer_config: { 1: { sliding_window: 4 } } }, "unsupported-model", "1.sliding_window"],
  ["gemma4", { per_layer_config: { 1: { head_dim: 32 } } }, "unsupported-model", '"head_dim"'],
  ["gemma4", { vocab_size_per_layer_input: 8 }, "unsupported-model", '"vocab_size_per_layer_input"'],
  ["gemma4", { num_kv_shared_layers: 5 }, "invalid-config", "no full_attention layer"],
])("%s rejects %j", async (family, changes, code, cause) => {
  await expect(loadGraph(copyWithConfig(family, changes))).rejects.toMatchObject({
    code,
    message: expect.stringContaining(cause),
  });
});

test.each([
  [
    "smollm3",
    { no_rope_layers: null, layer_types: null },
    [
      [1, -1],
      [0, 8],
      [1, -1],
    ],
  ],
  [
    "granitemoehybrid",
    { position_embedding_type: "nope" },
    [
      [0, -1],
      [0, -1],
    ],
  ],
])("%s with %j has the expected do_rotary and window in each layer", async (family, changes, expected) => {
  const { graph } = (await loadGraph(copyWithConfig(family, changes))).model;
  const attentions = graph.nodes.filter(({ opType }) => opType === "GroupQueryAttention");
  expect(attentions.map((node) => [node.int("do_rotary"), node.int("local_window_size")])).toEqual(expected);
});

describe("gemma4", () => {
  const directory = getFixturePath("checkpoints/gemma4");
  const { prompt, logits } = readCases("checkpoints/gemma4")[2];

  test("reads the head size from global_head_dim, and forces the last layer to full attention", async () => {
    const layer_types = ["sliding", "full", "sliding", "sliding", "sliding", "sliding"].map(
      (kind) => `${kind}_attention`,
    );
    const changes = { per_layer_config: undefined, global_head_dim: 32, layer_types, rope_parameters: null };
    const engine = await createTestEngine(copyWithConfig("gemma4", changes));
    expectClose(await engine.logits(engine.createCache(), prompt), logits, 5e-4);
  });

  test("computes the shared layers for every position whose logits are requested", async () => {
    const engine = await createTestEngine(directory);
    const allLogits = await engine.allLogits(engine.createCache(), [...prompt, 5, 6, 7]);
    expectClose(allLogits.subarray(-4 * logits.length, -3 * logits.length), logits, 5e-4);
  });

  test("reads only the prompt's rows of the per-layer table", async () => {
    const { model, options } = await loadGraph(directory);
    const { tensor } = [...model.graph.initializers].find(({ name }) =>
      name.includes("embed_tokens_per_layer"),
    );
    const read = vi.spyOn(tensor.source, "read");
    const engine = await createEngine(await getSharedGpu(), model, { ...options, chunkSize: 16 });
    onTestFinished(() => engine.dispose());
    expect(read).not.toHaveBeenCalled();
    await engine.logits(engine.createCache(), [9, 300, 9]);
    const rowBytes = tensor.byteLength / tensor.shape[0];
    expect(read.mock.calls).toEqual([
      [9 * rowBytes, rowBytes],
      [300 * rowBytes, rowBytes],
    ]);
  });

  test("runs the shared layers on a prompt's last position only", async () => {
    const engine = await createTestEngine(directory);
    const lower = vi.spyOn(engine.decoder.lowerings.get("com.microsoft.GroupQueryAttention"), "lower");
    onTestFinished(() => lower.mockRestore());
    await engine.logits(engine.createCache(), prompt.slice(0, 16 + 7));
    const queryCounts = lower.mock.calls.map(([context]) => context.inputType("query").shape[1]);
    expect(queryCounts).toEqual([16, 16, 16, 7, 7, 7, 1, 1, 1]);
  });
});
