import { expect, test } from "vitest";
import { loadFamily } from "../families/index.js";
import { readArchitecture } from "./architecture.js";

const sizes = {
  vocab_size: 8,
  hidden_size: 64,
  intermediate_size: 8,
  num_hidden_layers: 6,
  num_attention_heads: 4,
  num_key_value_heads: null,
};
async function readTestArchitecture(json: object) {
  const config = { file: "config.json", json: { model_type: "llama", ...sizes, ...json } };
  return readArchitecture(config, await loadFamily(config));
}
const getWindows = async (json: object) =>
  (await readTestArchitecture(json)).layers.map(({ window }) => window ?? 0);

test("fills in what transformers would", async () => {
  expect(await readTestArchitecture({ head_dim: null })).toMatchObject({
    kvHeads: 4,
    headSize: 16,
    epsilon: 1e-6,
    tiesEmbeddings: false,
  });
  expect((await readTestArchitecture({ model_type: "phi3", rms_norm_eps: null })).epsilon).toBe(1e-5);
  expect(await readTestArchitecture({ model_type: "gemma3_text" })).toMatchObject({
    headSize: 256,
    tiesEmbeddings: true,
    activation: "gelu-tanh",
  });
  expect((await readTestArchitecture({ model_type: "qwen2" })).bias).toEqual({
    qkv: true,
    output: false,
    mlp: false,
  });
  expect((await readTestArchitecture({ attention_bias: true, mlp_bias: true })).bias).toEqual({
    qkv: true,
    output: true,
    mlp: true,
  });
});

test("finds the windowed layers in configs from transformers 4", async () => {
  expect(await getWindows({ sliding_window: 9 })).toEqual([0, 0, 0, 0, 0, 0]);
  expect(await getWindows({ model_type: "qwen2", sliding_window: 9, max_window_layers: 4 })).toEqual([
    0, 0, 0, 0, 0, 0,
  ]);
  expect(
    await getWindows({
      model_type: "qwen2",
      sliding_window: 9,
      max_window_layers: 4,
      use_sliding_window: true,
    }),
  ).toEqual([0, 0, 0, 0, 9, 9]);
  expect(
    await getWindows({ model_type: "gemma3_text", sliding_window: 9, sliding_window_pattern: 3 }),
  ).toEqual([9, 9, 0, 9, 9, 0]);
  expect((await getWindows({ model_type: "mistral" }))[0]).toBe(4096);
  expect((await getWindows({ model_type: "mistral", sliding_window: null }))[0]).toBe(0);
});

test.each([
  [{ model_type: "gpt2" }, "unsupported-model", '"model_type" is "gpt2"'],
  [{ quantization_config: { bits: 4 } }, "unsupported-model", "quantization_config"],
  [{ hidden_act: "relu2" }, "unsupported-model", "relu2"],
  [{ hidden_size: "64" }, "invalid-config", '"hidden_size" is "64"; expected number'],
  [{ num_hidden_layers: 1e9 }, "invalid-config", "the limit is 4096"],
  [{ num_key_value_heads: 3 }, "invalid-config", "must be a multiple"],
  [{ layer_types: ["linear_attention"] }, "unsupported-model", "linear_attention"],
])("rejects %j", async (json, code, cause) => {
  await expect(readTestArchitecture(json)).rejects.toThrow(
    expect.objectContaining({ code, message: expect.stringContaining(cause) }),
  );
});
