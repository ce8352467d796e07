import { loadModelFile } from "@longspan/ir/node";
import { getFixturePath } from "@longspan/testing";
import { expect, test } from "vitest";
import { adaptDecoder } from "./adapt.js";
import { createWorkEstimator } from "./work-estimate.js";

test.each(["genai/llama-int4", "exports/llama-dynamo"])(
  "the work of %s grows with tokens, context and batch",
  async (name) => {
    const decoder = await adaptDecoder(await loadModelFile(getFixturePath(`${name}/model.onnx`)), {});
    const estimateWork = createWorkEstimator(decoder);
    const getFlops = (pastLength, tokenCount) => estimateWork([{ pastLength, tokenCount }]).flops;
    const perKey = getFlops(1, 1) - getFlops(0, 1);
    expect(perKey).toBeGreaterThan(0);
    expect(getFlops(0, 1)).toBeGreaterThan(10 * perKey);
    expect(getFlops(1000, 16) - getFlops(0, 16)).toBe(1000 * 16 * perKey);
    expect(estimateWork(new Array(3).fill({ pastLength: 9, tokenCount: 1 }))).toEqual({
      kind: "decode",
      flops: 3 * getFlops(9, 1),
    });
    expect(estimateWork([{ pastLength: 0, tokenCount: 2 }]).kind).toBe("prefill");
  },
);
