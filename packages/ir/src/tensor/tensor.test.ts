import { Random } from "@longspan/testing";
import { expect, test } from "vitest";
import {
  concatSources,
  createBlobSource,
  createMemorySource,
  hostTensor,
  hostTensorFromBytes,
  sliceSource,
  Tensor,
  toNumbers,
} from "../index.js";

test("slices of concatenated sources read the right bytes", async () => {
  const bytes = new Random(1).bytes(12);
  const chunks = [
    createMemorySource(bytes.subarray(0, 5)),
    createMemorySource(new Uint8Array()),
    createBlobSource(new Blob([bytes.subarray(5)])),
  ];
  const source = sliceSource(concatSources(chunks), 1, 10);
  for (let start = 0; start <= 10; start++) {
    for (let end = start; end <= 10; end++)
      expect(await source.read(start, end - start)).toEqual(bytes.slice(1 + start, 1 + end));
  }
  await expect(source.read(8, 3)).rejects.toMatchObject({ code: "truncated-file" });
});

test("unaligned bytes become a typed array", () => {
  const bytes = new Uint8Array([9, 0, 0, 128, 63]).subarray(1);
  expect(toNumbers(new Tensor("float32", [], createMemorySource(bytes)).host)).toEqual([1]);
});

test.each(["float16", "bfloat16"])("every %s that is not NaN round-trips", (dtype) => {
  const bits = new Uint16Array(2 ** 16).map((_, pattern) => pattern);
  const values = toNumbers({ dtype, shape: [bits.length], data: bits });
  const roundTripped = hostTensor(dtype, [bits.length], values).data;
  expect(
    bits.filter((pattern) => roundTripped[pattern] !== pattern && !Number.isNaN(values[pattern])),
  ).toHaveLength(0);
});

test.each([
  ["float16", [2049, 2051, 65520, Number.NaN], [2048, 2052, Infinity, Number.NaN]],
  ["bfloat16", [257, 259, Number.NaN], [256, 260, Number.NaN]],
  ["int64", [-1, -(2 ** 40) - 3, 2.9, -2.9], [-1, -(2 ** 40) - 3, 2, -2]],
  ["int4", [-8, 7, -1], [-8, 7, -1]],
])("%s rounds as ONNX does", (dtype, values, expected) => {
  expect(toNumbers(hostTensor(dtype, [values.length], values))).toEqual(expected);
});

test("int64 saturates, and 4-bit values fill the low nibble first", () => {
  expect([...hostTensor("int64", [2], [Infinity, -Infinity]).data]).toEqual([2n ** 63n - 1n, -(2n ** 63n)]);
  expect(toNumbers(hostTensorFromBytes("uint4", [3], new Uint8Array([0xf1, 0x02])))).toEqual([1, 15, 2]);
});
