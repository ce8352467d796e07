import { expectClose, Random } from "@longspan/testing";
import { describe, expect, test } from "vitest";
import { createFilledTensor, createSingleNode, runOracle } from "../../test/helpers.js";
import { createOperatorCases } from "../../test/operator-cases.js";
import { encodeModel, evaluateNode, hostTensor, inferNode, toNumbers } from "../index.js";

const evaluate = (opType, inputs, attributes = {}) =>
  evaluateNode(createSingleNode(opType, inputs, { attributes }).node, inputs)[0];
const int64 = (...values) => hostTensor("int64", [values.length], values);

describe.each(Object.keys(createOperatorCases(new Random(0))))("%s", (opType) => {
  test("agrees with ONNX Runtime", async () => {
    const generateCase = createOperatorCases(new Random(1))[opType];
    for (let run = 0; run < 16; run++) {
      const { inputs, attributes, outputs, opset = 21 } = generateCase();
      const { g, node, feeds } = createSingleNode(opType, inputs, { attributes, outputs });
      const actual = evaluateNode(node, inputs);
      const expected = await runOracle(await encodeModel(g.model({ opsets: { "": opset } })), feeds);
      expect(actual).toHaveLength(expected.length);
      for (const [index, { dtype, shape }] of expected.entries()) {
        expect(actual[index], `run ${run}`).toMatchObject({ dtype, shape });
        expectClose(toNumbers(actual[index]), toNumbers(expected[index]), 1e-5, `run ${run}`);
      }
    }
  });

  test("symbolic shape inference agrees with the concrete shapes", () => {
    const random = new Random(2);
    const generateCase = createOperatorCases(random)[opType];
    const evaluateDim = (dim) => new Function(`return ${String(dim).replace(/n(\d+)/g, "$1")}`)();
    for (let run = 0; run < 100; run++) {
      const { inputs, attributes, outputs } = generateCase();
      const { node } = createSingleNode(opType, inputs, { attributes, outputs });
      const toSymbolic = ({ dtype, shape }) => ({
        dtype,
        shape: shape.map((dim) => [dim, `n${dim}`, `n${dim}`, null][random.integer(4)]),
      });
      const symbolicInputs = inputs.map(
        (input, index) => input && (index === 0 || random.integer(3) === 0 ? toSymbolic(input) : input),
      );
      const concreteOutputs = evaluateNode(node, inputs);
      for (const [index, { dtype, shape = concreteOutputs[index].shape }] of inferNode(
        node,
        symbolicInputs,
      ).entries()) {
        expect(dtype).toBe(concreteOutputs[index].dtype);
        expect(shape.map((dim, axis) => evaluateDim(dim) ?? concreteOutputs[index].shape[axis])).toEqual(
          concreteOutputs[index].shape,
        );
      }
    }
  });
});

test("integers past 2^53 stay exact", () => {
  const max = 2n ** 63n - 1n;
  expect([...evaluate("Sub", [int64(max, -max), int64(1n)]).data]).toEqual([max - 1n, -max - 1n]);
  expect([...evaluate("Mul", [int64(3n ** 20n), int64(3n ** 19n)]).data]).toEqual([3n ** 39n]);
  expect([...evaluate("Equal", [int64(max, max - 1n), int64(max)]).data]).toEqual([1, 0]);
  expect([...evaluate("ReduceSum", [int64(2n ** 60n, 1n)]).data]).toEqual([2n ** 60n + 1n]);
  expect([...evaluate("Cast", [int64(max)], { to: "int32" }).data]).toEqual([-1]);
});

test("float16 is accumulated in float64 and rounded once", () => {
  expect(
    toNumbers(evaluate("ReduceSum", [hostTensor("float16", [4], [60000, 60000, -60000, -59968])])),
  ).toEqual([32]);
});

test.each([
  ["Gather", [int64(1, 2), int64(2)], {}, "invalid-input"],
  ["Div", [int64(1), int64(0)], {}, "invalid-input"],
  ["Add", [int64(1, 2), int64(1, 2, 3)], {}, "invalid-shape"],
  ["Add", [int64(1), createFilledTensor("float32", [1])], {}, "invalid-type"],
  ["Add", [int64(1)], {}, "invalid-input"],
  ["Add", [int64(1), int64(1)], { broadcast: 1 }, "unsupported-feature"],
  ["Reshape", [int64(1, 2, 3), int64(2, -1)], {}, "invalid-shape"],
  ["Reshape", [int64(1, 2), int64(-1, -1)], {}, "invalid-shape"],
  ["Transpose", [createFilledTensor("float32", [1, 2])], { perm: [0, 0] }, "invalid-attribute"],
  ["Concat", [int64(1)], { axis: 1 }, "invalid-attribute"],
  ["ConstantOfShape", [int64(2 ** 20, 2 ** 20)], {}, "limit-exceeded"],
  ["Einsum", [int64(1)], {}, "unsupported-operator"],
])("rejects an invalid %s (%#)", (opType, inputs, attributes, code) => {
  expect(() => evaluate(opType, inputs, attributes)).toThrow(expect.objectContaining({ code }));
});
