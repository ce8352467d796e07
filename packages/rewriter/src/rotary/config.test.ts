import { readFileSync } from "node:fs";
import { toNumbers } from "@longspan/ir";
import { expectClose, getFixturePath } from "@longspan/testing";
import { expect, it } from "vitest";
import { readContextLength, readRotaryConfig, rotaryTables } from "../index.js";

const cases = JSON.parse(readFileSync(getFixturePath("rotary/configs.json"), "utf8"));
const { config: phi } = cases.find(({ name }) => name === "longrope");
const plain = { hidden_size: 64, num_attention_heads: 4, max_position_embeddings: 100 };

function expectFrequencies(actual, expected) {
  expectClose(
    Array.from(actual, (frequency, i) => frequency / expected[i]),
    expected.map(() => 1),
    3e-7,
  );
}

it.each(cases)("$name agrees with transformers, in both config formats", (testCase) => {
  for (const config of [testCase.config, testCase.rewritten]) {
    const { frequencies, attentionFactor, long } = readRotaryConfig(config);
    expectFrequencies(frequencies, testCase.frequencies);
    expect(attentionFactor).toBeCloseTo(testCase.amplitude, 12);
    expectFrequencies(long?.frequencies ?? [], testCase.longFrequencies ?? []);
    expect(long?.threshold).toBe(testCase.longFrequencies && 4096);
  }
});

it("proportional rotation has the entire head's exponents, and frequency 0 past its fraction", () => {
  const rope_parameters = {
    rope_type: "proportional",
    rope_theta: 256,
    partial_rotary_factor: 0.45,
    factor: 2,
  };
  const { frequencies } = readRotaryConfig({ ...plain, rope_parameters });
  expect([...frequencies]).toEqual([0.5, 0.25, 0.125, 0, 0, 0, 0, 0]);
});

it("takes null as missing, and Phi-3's older names for longrope", () => {
  const nulls = {
    ...plain,
    head_dim: null,
    rope_scaling: null,
    rope_theta: null,
    partial_rotary_factor: null,
  };
  expect(readRotaryConfig(nulls)).toEqual(
    readRotaryConfig({ ...plain, rope_parameters: { rope_type: "default", rope_theta: 1e4 } }),
  );
  for (const type of ["su", "yarn"]) {
    expect(readRotaryConfig({ ...phi, rope_scaling: { ...phi.rope_scaling, type } })).toEqual(
      readRotaryConfig(phi),
    );
  }
});

it("gives Gemma 3's windowed layers a separate base and no scaling", () => {
  const scaled = { rope_type: "linear", factor: 8, rope_theta: 1e6 };
  const configs = [
    {
      ...plain,
      rope_theta: 1e6,
      rope_local_base_freq: 500,
      rope_scaling: { rope_type: "linear", factor: 8 },
    },
    {
      text_config: {
        ...plain,
        rope_parameters: { full_attention: scaled, sliding_attention: { rope_theta: 500 } },
      },
    },
  ];
  for (const config of configs) {
    expect(readRotaryConfig(config)).toEqual(readRotaryConfig({ ...plain, rope_parameters: scaled }));
    expect(readRotaryConfig(config, { layerType: "sliding_attention" })).toEqual(
      readRotaryConfig({ ...plain, rope_theta: 500 }),
    );
  }
});

it("reads the context length of either kind of config", () => {
  expect([plain, { model: { context_length: 77 } }, {}].map(readContextLength)).toEqual([100, 77, undefined]);
});

it.each([
  [
    "invalid-config",
    /short_factor has 2 numbers; 24 are needed/,
    { ...phi, rope_scaling: { ...phi.rope_scaling, short_factor: [1, 1] } },
  ],
  ["invalid-config", /rope_theta cannot be "big"/, { ...plain, rope_theta: "big" }],
  ["invalid-config", /factor is missing/, { ...plain, rope_scaling: { type: "linear" } }],
  ["unsupported-rotary", /"mrope"/, { ...plain, rope_scaling: { type: "mrope" } }],
])("throws %s: %s", (code, message, config) => {
  expect(() => readRotaryConfig(config)).toThrow(
    expect.objectContaining({ code, message: expect.stringMatching(message) }),
  );
});

it("computes Phi-4-mini's short tables at position 4095", async () => {
  const settings = readRotaryConfig({
    ...phi,
    head_dim: 128,
    rope_scaling: {
      type: "longrope",
      short_factor: new Array(48).fill(1),
      long_factor: new Array(48).fill(2),
    },
  });
  const { cos, sin } = rotaryTables(settings, 4096, "float32");
  const readLastRow = async (table) =>
    toNumbers(await table.toHost())
      .slice(-48)
      .filter((_, i) => [0, 1, 24, 47].includes(i));
  expectClose(await readLastRow(cos), [-0.078527, 1.128477, -1.183136, 1.046738], 5e-4);
  expectClose(await readLastRow(sin), [-1.187645, -0.378425, -0.129829, 0.566574], 5e-4);
});
