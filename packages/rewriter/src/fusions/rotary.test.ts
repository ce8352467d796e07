import { describe, expect, it } from "vitest";
import { buildCosSin, buildModel, buildRotation, createAttentionModel, END } from "../../test/graphs.js";
import { optimizeAndVerify } from "../../test/oracle.js";

/** `build` gets x of [B, heads, S, 16] and the positions. */
function createRotationModel(build, heads = 2) {
  return buildModel((op, { g, input }) =>
    build(op, g, input("x", ["B", heads, "S", 16]), input("position_ids", ["B", "S"], "int64")),
  );
}

const rotateHalves = (op, g, x, positions) =>
  buildRotation(op, x, buildCosSin(op, g, positions, 16), { splitIndex: 8 });
const createInterleaver = (op) => (x) =>
  op.Reshape(op.Concat(op.Unsqueeze(x, [4]), op.Unsqueeze(x, [4]), { axis: 4 }), [0, 0, 0, -1]);

function rotateInterleaved(op, x, { cos, sin }, starts) {
  const [evens, odds] = starts.map((start) => op.Slice(x, [start], [END], [3], [2]));
  const rotated = op.Concat(op.Unsqueeze(op.Neg(odds), [4]), op.Unsqueeze(evens, [4]), { axis: -1 });
  return op.Add(op.Mul(x, cos), op.Mul(op.Reshape(rotated, [0, 0, 0, 16]), sin));
}

function rotatePartially(op, g, x, positions, [rotatedStart, passThroughStart]) {
  const [rotated, passThrough] = [rotatedStart, passThroughStart].map((start) =>
    op.Slice(x, [start], [start + 8], [3]),
  );
  return op.Concat(
    buildRotation(op, rotated, buildCosSin(op, g, positions, 8), { splitIndex: 4 }),
    passThrough,
    { axis: -1 },
  );
}

describe("rotary", () => {
  it.each([
    ["halves", rotateHalves],
    [
      "interleaved pairs",
      (op, g, x, p) =>
        rotateInterleaved(
          op,
          x,
          buildCosSin(op, g, p, 16, { duplicateAngles: createInterleaver(op) }),
          [0, 1],
        ),
    ],
    ["a prefix of each head", (op, g, x, p) => rotatePartially(op, g, x, p, [0, 8])],
  ])("fuses %s, with scaled tables", async (_, build) => {
    expect((await optimizeAndVerify(createRotationModel(build))).operators).toEqual(["RotaryEmbedding"]);
  });

  it.each([
    [
      "unequal halves",
      "rotary",
      /not the halves/,
      (op, g, x, p) => buildRotation(op, x, buildCosSin(op, g, p, 16), { splitIndex: 6 }),
    ],
    [
      "halves of the heads' axis",
      "rotary",
      /along axis 1/,
      (op, g, x, p) => buildRotation(op, x, buildCosSin(op, g, p, 16), { splitIndex: 1, axis: 1 }),
    ],
    [
      "tables laid out for interleaving",
      "rotary",
      /both channels/,
      (op, g, x, p) =>
        buildRotation(op, x, buildCosSin(op, g, p, 16, { duplicateAngles: createInterleaver(op) }), {
          splitIndex: 8,
        }),
    ],
    [
      "a sin with another attention factor",
      "rotary",
      /both channels/,
      (op, g, x, p) => buildRotation(op, x, buildCosSin(op, g, p, 16, { sinFactor: 2 }), { splitIndex: 8 }),
    ],
    [
      "a cos and sin that are swapped",
      "rotary",
      /both channels/,
      (op, g, x, p) => {
        const { cos, sin } = buildCosSin(op, g, p, 16);
        return buildRotation(op, x, { cos: sin, sin: cos }, { splitIndex: 8 });
      },
    ],
    [
      "tables that enlarge the result",
      "rotary",
      /do not fit/,
      (op, g, x, p) => {
        const [cos, sin] = Object.values(buildCosSin(op, g, p, 16)).map((table) =>
          op.Expand(table, [3, 1, 1, 1, 1]),
        );
        return buildRotation(op, x, { cos, sin }, { splitIndex: 8 });
      },
    ],
    [
      "odd channels first",
      "interleaved-rotary",
      /do not pair/,
      (op, g, x, p) =>
        rotateInterleaved(
          op,
          x,
          buildCosSin(op, g, p, 16, { duplicateAngles: createInterleaver(op) }),
          [1, 0],
        ),
    ],
    [
      "a rotated back half",
      "partial-rotary",
      /not the front/,
      (op, g, x, p) => rotatePartially(op, g, x, p, [8, 0]),
    ],
    [
      "a Reshape that does not join the heads",
      "rotary-layout",
      /does not join/,
      (op, g, x, p) =>
        op.Reshape(op.Transpose(rotateHalves(op, g, x, p), { perm: [0, 2, 1, 3] }), [0, 0, 4, 8]),
    ],
  ])("declines %s", async (_, rule, reason, build) => {
    const { rules, reasons } = await optimizeAndVerify(createRotationModel(build));
    expect(rules).not.toHaveProperty(rule);
    expect(reasons(rule)).toMatch(reason);
  });
});

describe("standard-rotary", () => {
  const createStandardModel = (options) =>
    buildModel((op, { g, input }) => {
      const x = input("x", ["B", 2, "S", 16]);
      const { cos, sin } = buildCosSin(op, g, input("position_ids", ["B", "S"], "int64"), 8, {
        duplicateAngles: (angles) => angles,
        ...options,
      });
      return op.RotaryEmbedding(x, op.Squeeze(cos, [1]), op.Squeeze(sin, [1]), {
        interleaved: 1,
        rotary_embedding_dim: 8,
      });
    }, 23);

  it("replaces a per-token cos and sin with tables", async () => {
    expect((await optimizeAndVerify(createStandardModel({}))).operators).toEqual(["RotaryEmbedding"]);
  });

  it("declines a sin with another attention factor", async () => {
    expect(
      (await optimizeAndVerify(createStandardModel({ sinFactor: 2 }))).reasons("standard-rotary"),
    ).toMatch(/of one angle/);
  });
});

describe("rotary-in-attention", () => {
  it("fuses the rotation, and drops the positions", async () => {
    const { find, removedInputs } = await optimizeAndVerify(createAttentionModel({ rotary: rotateHalves }));
    expect([find("GroupQueryAttention").int("do_rotary"), removedInputs]).toEqual([1, ["position_ids"]]);
  });

  it.each([
    [
      "positions that something else reads",
      /has to stay an input/,
      { rotary: rotateHalves, extraOutputs: ({ op, positions }) => [op.Neg(positions)] },
    ],
    [
      "positions that are not the cache's",
      /may not continue from/,
      { rotary: (op, g, x, p) => rotateHalves(op, g, x, op.Add(p, p)) },
    ],
    [
      "a width that ONNX Runtime rejects",
      /multiples of 16/,
      { rotary: (op, g, x, p) => rotatePartially(op, g, x, p, [0, 8]) },
    ],
  ])("declines %s", async (_, reason, options) => {
    const { find, reasons, removedInputs } = await optimizeAndVerify(createAttentionModel(options));
    expect([find("GroupQueryAttention").int("do_rotary", 0), removedInputs]).toEqual([0, []]);
    expect(reasons("rotary-in-attention")).toMatch(reason);
  });

  it("leaves a query and a key that are rotated differently", async () => {
    const rotary = (op, g, x, p, operandIndex) =>
      operandIndex === 0
        ? rotateHalves(op, g, x, p)
        : rotateInterleaved(
            op,
            x,
            buildCosSin(op, g, p, 16, { duplicateAngles: createInterleaver(op) }),
            [0, 1],
          );
    expect((await optimizeAndVerify(createAttentionModel({ rotary }))).rules).not.toHaveProperty(
      "rotary-in-attention",
    );
  });
});
