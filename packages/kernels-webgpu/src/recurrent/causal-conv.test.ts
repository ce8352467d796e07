import { describe, expect, test } from "vitest";
import { createRandomInputs, expectLikeReference } from "../../test/recurrent.js";
import { TARGETS, useTarget } from "../../test/targets.js";
import { causalConvReference } from "../reference/index.js";
import { causalConv } from "./causal-conv.js";

const SHAPE = { batchSize: 2, tokenCount: 71, channelCount: 133, kernelSize: 4 };

function checkCausalConv(kernels, changes) {
  const options = { ...SHAPE, ...changes };
  const { batchSize, tokenCount, channelCount, kernelSize, dilation = 1, columns = {} } = options;
  const getLength = (name) => batchSize * tokenCount * (columns[name]?.rowStride ?? channelCount);
  const inputs = createRandomInputs({
    x: getLength("x"),
    weight: channelCount * kernelSize,
    state: batchSize * channelCount * (kernelSize - 1) * dilation,
    bias: options.bias && channelCount,
    inputGate: options.inputGate && getLength("inputGate"),
    outputGate: options.outputGate && getLength("outputGate"),
  });
  return expectLikeReference(kernels, [causalConv, causalConvReference], options, inputs);
}

describe("at default limits", () => {
  const kernels = useTarget(TARGETS.find(({ device }) => device === "baseline"));
  const [inputGate, outputGate, x] = [0, 133, 266].map((offset) => ({ offset, rowStride: 399 }));

  test.each([
    { activation: "silu" },
    { activation: "silu", tokenCount: 1 },
    { activation: "silu", tokenCount: 2, stateLayout: "channels-last" },
    { kernelSize: 3, bias: true, inputGate: true, outputGate: true, columns: { x, inputGate, outputGate } },
    { dilation: 3, stateLayout: "channels-last" },
    { kernelSize: 1, bias: true },
  ])("matches the reference: %j", (changes) => checkCausalConv(kernels(), changes));

  test("rejects a state that is too long", () => {
    expect(() => causalConv(kernels().profile, { ...SHAPE, dilation: 100 })).toThrow("at most 256, got 300");
  });
});
