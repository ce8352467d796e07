import { Float16Array } from "@petamoriken/float16";
import { expect, test } from "vitest";
import { float16ToFloat32, float32ToFloat16 } from "./half.js";

const patterns = Uint16Array.from({ length: 2 ** 16 }, (_, pattern) => pattern);
const values = [...new Float16Array(patterns.buffer)];

test("every float16 decodes as in Float16Array", () => {
  expect([...float16ToFloat32(patterns)]).toEqual(values);
});

test("every float16, every tie between two and its neighbors round as in Float16Array", () => {
  const ties = values.map((value, index) => (value + values[index + 1]) / 2);
  const nearTies = ties.flatMap((tie) => [tie * (1 - 2 ** -50), tie * (1 + 2 ** -50)]);
  const extremes = [65519.99, 65520, 2 ** 16, 2 ** 17, 1e300, 5e-324].flatMap((x) => [x, -x]);
  const inputs = [...values, ...ties, ...nearTies, ...extremes];
  expect([...new Float16Array(float32ToFloat16(inputs).buffer)]).toEqual([...Float16Array.from(inputs)]);
});
