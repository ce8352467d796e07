import { expect, test } from "vitest";
import { LoadMeter } from "./load-meter.js";

const createDownloadProgress = (file: string, loaded: number, total?: number) =>
  ({ stage: "download", file, loaded, total }) as const;

test("the bar waits for the weights, does not fall when a download restarts, and continues into the upload", () => {
  const meter = new LoadMeter();
  const fractions = [
    createDownloadProgress("config.json", 9, 9),
    createDownloadProgress("model.onnx", 50, 50),
    createDownloadProgress("model.onnx.data", 500, 1000),
    createDownloadProgress("model.onnx.data", 0, 1000),
    createDownloadProgress("model.onnx.data", 1000, 1000),
    { stage: "upload", loaded: 1, total: 3 } as const,
    createDownloadProgress("tokenizer.json", 1, 9),
    { stage: "upload", loaded: 3, total: 3 } as const,
  ].map((progress) => meter.update(progress).fraction?.toFixed(3));
  expect(fractions).toEqual([undefined, undefined, "0.425", "0.425", "0.850", "0.900", "0.900", "1.000"]);
});

test("a cached model's upload fills the whole bar, and a file of unknown size gives no fraction", () => {
  expect(new LoadMeter().update({ stage: "upload", loaded: 1, total: 4 }).fraction).toBe(0.25);
  expect(new LoadMeter().update(createDownloadProgress("model.safetensors", 5)).fraction).toBeUndefined();
});
