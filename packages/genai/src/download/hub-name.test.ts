import { expect, test } from "vitest";
import { parseHubName } from "./hub-name.js";

test.each([
  ["tree/v1.0/gpu/int4", { revision: "v1.0", subfolder: "gpu/int4/" }],
  ["tree/main/onnx", {}],
  ["tree/refs%2Fpr%2F7", { revision: "refs/pr/7" }],
  ["tree/refs/pr/7/gpu", { revision: "refs/pr/7", subfolder: "gpu/" }],
  ["blob/main/README.md", {}],
  ["blob/main/onnx/model_q4.onnx", { variant: "./onnx/model_q4.onnx" }],
  ["resolve/main/gpu/model.onnx?download=true", { subfolder: "gpu/", variant: "./model.onnx" }],
  ["resolve/main/model-00001-of-00002.safetensors", { variant: "safetensors" }],
])("the URL of %s gives its revision, subfolder and graph", (page, expected) => {
  expect(parseHubName(`https://huggingface.co/owner/name/${page}`)).toEqual({
    repository: "owner/name",
    subfolder: "",
    revision: "main",
    ...expected,
  });
});

test.each([
  "https://huggingface.co/owner",
  "https://huggingface.co.invalid/owner/name",
  "https://huggingface.co/owner/name/tree/..%2F..%2Fescape",
  "https://huggingface.co/owner/name/tree/main/../escape",
])("%s is not a model URL", (url) => {
  expect(parseHubName(url)).toBeUndefined();
});
