import { describe, expect, it } from "vitest";
import { buildModel } from "../../test/graphs.js";
import { expectSameOutputs, getOpTypes } from "../../test/oracle.js";
import { absentOr, anything, applyRules, capture, cleanUp, decline, either, rule } from "../index.js";

const x = { x: capture.value };
const doubleNegation = rule("double-negation", {
  variables: x,
  match: (op, { x }) => op.Neg(op.Neg(x)),
  rewrite: (_, { x }) => x,
});
const getDeclineReasons = (model, ...rules) =>
  applyRules(model, rules)
    .declines.map(({ reason }) => reason)
    .join("\n");

describe("matching", () => {
  it("binds a variable to one value, in either order of a commutative operator only", () => {
    const cancel = rule("cancel", {
      variables: { a: capture.value, b: capture.value },
      match: (op, { a, b }) => op.Sub(op.Add(a, b), b),
      rewrite: (_, { a }) => a,
    });
    const model = buildModel((op, { input }) => {
      const [a, b, c] = ["a", "b", "c"].map((name) => input(name, [2]));
      return [
        op.Sub(op.Add(a, b), b),
        op.Sub(op.Add(b, a), b),
        op.Sub(op.Add(a, b), c),
        op.Sub(b, op.Add(a, b)),
      ];
    });
    expect(applyRules(model, [cancel]).counts).toEqual({ cancel: 2 });
  });

  it("tries the next way to match after a decline, and undoes what the rewrite built", () => {
    const requiresB = rule("requires-b", {
      variables: { a: capture.value, b: capture.value },
      match: (op, { a, b }) => either(op.Max(a, b), op.Min(a, b)),
      rewrite(op, { a }) {
        const result = op.Mul(a, 3);
        return a.name === "b" ? result : decline`${a} is not b`;
      },
    });
    const model = buildModel((op, { input }) => {
      const a = input("a", [2]);
      return [op.Min(a, input("b", [2])), op.Max(a, a)];
    });
    expect(getDeclineReasons(model, requiresB)).toBe("%a is not b");
    expect([getOpTypes(model), model.graph.initializers.size]).toEqual([["Mul", "Max"], 1]);
  });

  it("passes optional inputs and attributes with their fallbacks, and rejects inputs that the pattern omits", () => {
    const seen = [];
    const gemm = (name, third) =>
      rule(name, {
        variables: { a: capture.value, c: capture.optional(capture.scalar), alpha: capture.float(1) },
        match: (op, { a, c, alpha }) => op.Gemm(a, a, third ? c : undefined, { alpha }),
        rewrite(_, { c, alpha }) {
          seen.push([name, c, alpha]);
          return decline`recorded only`;
        },
      });
    const model = buildModel((op, { input }) => {
      const a = input("a", [2, 2]);
      return [op.Gemm(a, a), op.Gemm(a, a, 5, { alpha: 2 })];
    });
    applyRules(model, [gemm("with", true), gemm("without", false)]);
    expect(seen).toEqual([
      ["with", undefined, 1],
      ["without", undefined, 1],
      ["with", 5, 2],
    ]);
  });

  it.each([
    [{}, { axis: 0 }, /has the attribute axis, which the pattern omits/],
    [{ axis: 1 }, { axis: 0 }, /axis = 0, not 1/],
    [{ axis: 1 }, {}, /axis = none, not 1/],
    [{ axis: absentOr(1) }, { axis: 0 }, /axis = 0, not 1/],
    [{ axis: absentOr(1) }, {}, /^$/],
    [{ axis: anything }, { axis: 0 }, /^$/],
  ])("checks the attributes %j against %j", (patternAttributes, nodeAttributes, reason) => {
    const softmax = rule("softmax", {
      variables: x,
      match: (op, { x }) => op.Softmax(x, patternAttributes),
      rewrite: (op, { x }) => op.Relu(x),
    });
    expect(
      getDeclineReasons(
        buildModel((op, { input }) => op.Softmax(input("x", [2, 2]), nodeAttributes)),
        softmax,
      ),
    ).toMatch(reason);
  });

  it("declines when an inner value is read elsewhere, unless the rule keeps it", () => {
    const build = () =>
      buildModel((op, { input }) => {
        const inner = op.Neg(input("x", [2]));
        return [op.Relu(op.Neg(inner)), op.Abs(inner)];
      });
    expect(getDeclineReasons(build(), doubleNegation)).toMatch(/also read by Abs/);
    expect(applyRules(build(), [{ ...doubleNegation, sharedInnerValues: "keep" }]).counts).toEqual({
      "double-negation": 1,
    });
  });

  it("reports where a long pattern stopped matching", () => {
    const chain = (op, x, first) => op.Abs(op.Sin(op.Cos(op.Exp(op[first](x)))));
    const long = rule("long", {
      variables: x,
      match: (op, { x }) => chain(op, x, "Neg"),
      rewrite: (_, { x }) => x,
    });
    expect(
      getDeclineReasons(
        buildModel((op, { input }) => chain(op, input("x", [2]), "Relu")),
        long,
      ),
    ).toMatch(/comes from Relu .*, not from Neg/);
  });

  it("enters subgraphs, but no match crosses into one", () => {
    const model = buildModel((op, { g, input }) => {
      const x = input("x", [2]);
      const outer = op.Neg(x);
      return op.If(input("c", [], "bool"), {
        then_branch: g.subgraph("inside", ({ op }) => [op.Relu(op.Neg(op.Neg(x)))]),
        else_branch: g.subgraph("across", ({ op }) => [op.Relu(op.Neg(outer))]),
      });
    });
    expect(applyRules(model, [doubleNegation]).counts).toEqual({ "double-negation": 1 });
    expect([...model.graph.allNodes()].map((node) => node.opType)).toEqual([
      "Neg",
      "If",
      "Relu",
      "Neg",
      "Relu",
    ]);
  });
});

describe("several outputs", () => {
  const sumAndDifference = rule("sum-and-difference", {
    variables: { a: capture.value, b: capture.value },
    match: (op, { a, b }) => [op.Add(a, b), op.Sub(a, b)],
    rewrite(op, { a, b }) {
      const sum = op.Sum(a, b);
      return [sum, op.Sum(sum, op.Mul(b, -2))];
    },
  });

  it("finds a sibling before or after the root, and keeps the graph sorted", async () => {
    for (const order of [
      ["Add", "Sub"],
      ["Sub", "Add"],
    ]) {
      const original = buildModel((op, { input }) => {
        const [a, b] = [input("a", [3]), input("b", [3])];
        return order.map((opType) => op.Relu(op[opType](a, b)));
      });
      const model = original.clone();
      applyRules(model, [sumAndDifference]);
      expect(getOpTypes(model)).toEqual(["Sum", "Mul", "Sum", "Relu", "Relu"]);
      await expectSameOutputs(original, model);
    }
  });

  it("declines a replacement that would depend on itself", async () => {
    const both = rule("both", {
      variables: { a: capture.value, b: capture.value },
      match(op, { a, b }) {
        const inner = op.Abs(a);
        return [op.Div(inner, b), inner];
      },
      rewrite: (op, { a, b }) => op.Split(op.Concat(a, b, { axis: 0 }), { num_outputs: 2 }),
    });
    const model = buildModel((op, { input }) => {
      const inner = op.Abs(input("a", [3]));
      return op.Div(inner, op.Exp(inner));
    });
    await cleanUp(model);
    expect(getDeclineReasons(model, both)).toMatch(/depend on its own output/);
    expect(getOpTypes(model)).toEqual(["Abs", "Exp", "Div"]);
  });
});

it("shares a value between the rewrites of one run, by Value and not by name", () => {
  const negate = (key, { op }) => op.Neg(key);
  const subtract = rule("subtract", {
    variables: { a: capture.value, b: capture.value },
    match: (op, { a, b }) => op.Sub(a, b),
    rewrite: (op, { a, b }, { once }) => op.Add(a, once(b, negate)),
  });
  for (let run = 0; run < 2; run++) {
    const model = buildModel((op, { input }) => {
      const [a, b] = [input("a", [2]), input("b", [2])];
      return op.Sub(op.Sub(a, b), b);
    });
    applyRules(model, [subtract]);
    expect(getOpTypes(model)).toEqual(["Neg", "Add", "Add"]);
  }
});

it("rejects rules that never reach a fixed point, or that match a bare variable", () => {
  const nonTerminating = rule("endless", {
    variables: x,
    match: (op, { x }) => op.Abs(x),
    rewrite: (op, { x }) => op.Abs(x),
  });
  expect(() =>
    applyRules(
      buildModel((op, { input }) => op.Abs(input("x", [2]))),
      [nonTerminating],
    ),
  ).toThrow(/Rule "endless".*\n.*still applies/);
  expect(() => rule("bare", { variables: x, match: (_, { x }) => x, rewrite: (_, { x }) => x })).toThrow(
    /result of an operator/,
  );
});
