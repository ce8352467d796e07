import { hostTensor, Tensor, toNumbers } from "@longspan/ir";
import { expect, it } from "vitest";
import { stackColumns, stackRows, transposeMatrix } from "./lazy.js";

const createMatrix = (dtype, height, width, getElement) =>
  Tensor.from(
    hostTensor(
      dtype,
      [height, width],
      Array.from({ length: height * width }, (_, i) => getElement(Math.floor(i / width), i % width)),
    ),
  );

it.each(["float32", "float16"])("gives any range of a transposed or joined %s matrix", async (dtype) => {
  const getElement = (row, column) => 13 * row + column;
  const expected = createMatrix(dtype, 131, 11, getElement);
  const computed = [
    transposeMatrix(createMatrix(dtype, 11, 131, (row, column) => getElement(column, row))),
    stackColumns([
      createMatrix(dtype, 131, 4, getElement),
      createMatrix(dtype, 131, 7, (row, column) => getElement(row, column + 4)),
    ]),
    stackRows([
      createMatrix(dtype, 100, 11, getElement),
      createMatrix(dtype, 31, 11, (row, column) => getElement(row + 100, column)),
    ]),
  ];
  for (const tensor of computed) {
    for (const [offset, length] of [
      [2001, 500],
      [3, 1],
      [44, 0],
    ]) {
      expect([...(await tensor.read(offset, length))]).toEqual([...(await expected.read(offset, length))]);
    }
    expect(toNumbers(await tensor.toHost())).toEqual(toNumbers(expected.host));
  }
});
