import { elementCount, getDataTypeCode, hostTensor } from "../src/index.js";

/** For each ordinary operator, a generator of random valid nodes: their inputs, attributes, output count and opset. */
export function createOperatorCases(random) {
  const randomInteger = (low, high) => low + random.integer(high - low + 1);
  const choose = (...options) => options[random.integer(options.length)];
  const randomFlag = () => random.integer(2);
  const randomShape = (minRank = 0, minSize = 1) =>
    Array.from({ length: randomInteger(minRank, 4) }, () => randomInteger(minSize, 4));
  const createTensor = (dtype, dims, generate = undefined) => {
    const defaultGenerator =
      { bool: randomFlag, int32: () => randomInteger(-9, 9), int64: () => randomInteger(-9, 9) }[dtype] ??
      (() => 6 * random.uniform() - 3);
    return hostTensor(dtype, dims, Array.from({ length: elementCount(dims) }, generate ?? defaultGenerator));
  };
  const createInt64Vector = (values) => hostTensor("int64", [values.length], values);
  const createScalar = (dtype, value) => hostTensor(dtype, [], [value]);
  const randomNumericType = () => choose("float32", "int32", "int64");
  const randomTensor = (minRank = 0, minSize = 1) =>
    createTensor(choose(randomNumericType(), "bool"), randomShape(minRank, minSize));
  const randomizeAxisSign = (axis, rank) => axis - randomFlag() * rank;
  const randomAxis = (rank) => randomizeAxisSign(random.integer(rank), rank);
  const randomPermutation = (rank) =>
    Array.from({ length: rank }, (_, axis) => [random.uniform(), axis])
      .sort(([a], [b]) => a - b)
      .map(([, axis]) => axis);
  const randomAxes = (rank, minCount = 1) =>
    randomPermutation(rank)
      .slice(0, randomInteger(minCount, rank))
      .map((axis) => randomizeAxisSign(axis, rank));
  const randomBroadcastShape = (dims) =>
    dims.slice(randomInteger(0, dims.length)).map((dim) => choose(dim, dim, 1));
  const randomNonZero = () => choose(-1, 1) * randomInteger(1, 5);
  const randomOperandPair = (dtype, generateRight = undefined) => {
    const dims = randomShape();
    return [
      createTensor(dtype, randomBroadcastShape(dims)),
      createTensor(dtype, randomBroadcastShape(dims), generateRight),
    ];
  };
  const createCases = (names, generate) =>
    Object.fromEntries(names.split(" ").map((name) => [name, generate]));
  const createReduceCase = (dtype) => {
    const x = createTensor(
      dtype,
      randomShape(1),
      dtype === "float32" ? undefined : () => choose(-1, 1, 1, 0, 1),
    );
    const axes = randomAxes(x.shape.length, 0);
    return {
      inputs: [x, createInt64Vector(axes)],
      attributes: { keepdims: randomFlag(), noop_with_empty_axes: randomFlag() },
    };
  };

  return {
    ...createCases("Ceil Cos Erf Exp Floor IsNaN Log Reciprocal Relu Sigmoid Sin Sqrt Tanh", () => ({
      inputs: [createTensor("float32", randomShape())],
    })),
    ...createCases("Abs Neg", () => ({ inputs: [createTensor(randomNumericType(), randomShape(0, 0))] })),
    ...createCases("Add Sub Mul Equal Greater GreaterOrEqual Less LessOrEqual", () => ({
      inputs: randomOperandPair(randomNumericType()),
    })),
    ...createCases("And Or Xor", () => ({ inputs: randomOperandPair("bool") })),
    ...createCases("Identity Size", () => ({ inputs: [randomTensor(0, 0)] })),
    ...createCases("Max Min", () => {
      const inputs = randomOperandPair(randomNumericType());
      return { inputs: [...inputs, createTensor(inputs[0].dtype, [])].slice(0, randomInteger(1, 3)) };
    }),
    ...createCases("ReduceMax ReduceMin ReduceSum", () => createReduceCase(randomNumericType())),
    ReduceProd: () => createReduceCase("int64"),
    ReduceMean() {
      const x = createTensor("float32", randomShape(1));
      return choose(createReduceCase("float32"), {
        inputs: [x],
        attributes: { axes: randomAxes(x.shape.length), keepdims: randomFlag() },
        opset: 13,
      });
    },
    Sum: () => ({ inputs: randomOperandPair("float32") }),
    Not: () => ({ inputs: [createTensor("bool", randomShape())] }),
    Div: () => ({ inputs: randomOperandPair(randomNumericType(), randomNonZero) }),
    Pow: () => ({
      inputs: [
        createTensor("float32", randomShape()),
        createScalar(randomNumericType(), randomInteger(-2, 3)),
      ],
    }),
    Mod() {
      const inputs = randomOperandPair(randomNumericType(), randomNonZero);
      return { inputs, attributes: { fmod: inputs[0].dtype === "float32" ? 1 : randomFlag() } };
    },
    Gelu: () => ({
      inputs: [createTensor("float32", randomShape())],
      attributes: { approximate: choose("none", "tanh") },
    }),
    Cast: () => ({
      inputs: [randomTensor()],
      attributes: { to: getDataTypeCode(choose(randomNumericType(), "bool", "int8", "float16", "float64")) },
    }),
    CastLike: () => ({ inputs: [randomTensor(), randomTensor()] }),
    Clip(dtype = randomNumericType()) {
      return {
        inputs: [
          createTensor(dtype, randomShape()),
          choose(undefined, createScalar(dtype, -1)),
          choose(undefined, createScalar(dtype, 2)),
        ],
      };
    },
    Where(dims = randomShape(), dtype = randomNumericType()) {
      return { inputs: ["bool", dtype, dtype].map((type) => createTensor(type, randomBroadcastShape(dims))) };
    },
    Range: (dtype = randomNumericType()) => ({
      inputs: [
        randomInteger(-9, 9),
        randomInteger(-9, 9),
        randomNonZero() / (dtype === "float32" ? 4 : 1),
      ].map((value) => createScalar(dtype, value)),
    }),
    Shape: () => ({
      inputs: [randomTensor(0, 0)],
      attributes: {
        start: choose(undefined, randomInteger(-5, 5)),
        end: choose(undefined, randomInteger(-5, 5)),
      },
    }),
    ConstantOfShape: () => ({
      inputs: [createInt64Vector(randomShape(1, 0))],
      attributes: { value: choose(undefined, createTensor(randomNumericType(), [1])) },
    }),
    Expand: (dims = randomShape(1)) => ({
      inputs: [
        createTensor(randomNumericType(), randomBroadcastShape(dims)),
        createInt64Vector([2, ...dims.map((dim) => choose(dim, 1))]),
      ],
    }),
    Flatten: (x = randomTensor(1)) => ({
      inputs: [x],
      attributes: { axis: randomInteger(-x.shape.length, x.shape.length) },
    }),
    Reshape(x = randomTensor(2)) {
      const [first, ...rest] = x.shape;
      return {
        inputs: [
          x,
          createInt64Vector(
            choose([0, -1], [-1, first, 1], [-1], [0, elementCount(rest)], x.shape.toReversed()),
          ),
        ],
      };
    },
    Squeeze(x = randomTensor(1)) {
      const ones = x.shape.flatMap((dim, axis) =>
        dim === 1 && randomFlag() ? [randomizeAxisSign(axis, x.shape.length)] : [],
      );
      return { inputs: ones.length > 0 ? [x, createInt64Vector(ones)] : [x] };
    },
    Unsqueeze: (x = randomTensor(), added = randomInteger(1, 2)) => ({
      inputs: [x, createInt64Vector(randomAxes(x.shape.length + added, added).slice(0, added))],
    }),
    Transpose: (x = randomTensor(1, 0)) => ({
      inputs: [x],
      attributes: { perm: choose(undefined, randomPermutation(x.shape.length)) },
    }),
    Tile: (x = randomTensor(1)) => ({
      inputs: [x, createInt64Vector(x.shape.map(() => randomInteger(0, 3)))],
    }),
    Trilu: () => ({
      inputs: [
        createTensor(choose("float32", "int64"), randomShape(2)),
        choose(undefined, createScalar("int64", randomInteger(-5, 5))),
      ],
      attributes: { upper: randomFlag() },
    }),
    Concat(x = randomTensor(1), axis = randomAxis(x.shape.length)) {
      const others = Array.from({ length: randomInteger(0, 2) }, () =>
        createTensor(x.dtype, x.shape.with(axis, randomInteger(0, 3))),
      );
      return { inputs: [x, ...others], attributes: { axis } };
    },
    Split(x = randomTensor(1), axis = randomAxis(x.shape.length)) {
      const first = randomInteger(0, x.shape.at(axis));
      const uneven = {
        inputs: [createTensor(x.dtype, x.shape.with(axis, choose(5, 6, 7)))],
        attributes: { axis, num_outputs: 3 },
        outputs: 3,
      };
      return choose(uneven, {
        inputs: [x, createInt64Vector([first, x.shape.at(axis) - first])],
        attributes: { axis },
        outputs: 2,
      });
    },
    Slice(x = randomTensor(1), axes = randomAxes(x.shape.length)) {
      const steps = axes.map(() => choose(1, 1, 2, -1, -2));
      const starts = axes.map(() => randomInteger(-5, 5));
      const ends = steps.map((step) => choose(randomInteger(-5, 5), step * Infinity));
      return {
        inputs: [
          x,
          createInt64Vector(starts),
          createInt64Vector(ends),
          createInt64Vector(axes),
          createInt64Vector(steps),
        ],
      };
    },
    Gather(x = randomTensor(1), axis = randomAxis(x.shape.length)) {
      return {
        inputs: [
          x,
          createTensor(choose("int32", "int64"), randomShape().slice(0, 2), () =>
            randomAxis(x.shape.at(axis)),
          ),
        ],
        attributes: { axis },
      };
    },
    GatherElements(x = randomTensor(1), axis = random.integer(x.shape.length)) {
      const dims = x.shape.map((dim, index) => randomInteger(1, index === axis ? 5 : dim));
      const indices = createTensor("int64", dims, () => randomAxis(x.shape[axis]));
      return { inputs: [x, indices], attributes: { axis: randomizeAxisSign(axis, x.shape.length) } };
    },
    GatherND(x = randomTensor(2), batch = randomFlag(), depth = randomInteger(1, x.shape.length - batch)) {
      const indices = createTensor("int64", [...x.shape.slice(0, batch), 3, depth], (_, i) =>
        randomAxis(x.shape[batch + (i % depth)]),
      );
      return { inputs: [x, indices], attributes: { batch_dims: batch } };
    },
    ScatterND(
      x = createTensor(randomNumericType(), randomShape(1)),
      depth = randomInteger(1, x.shape.length),
    ) {
      const reduction = choose("none", "add", "mul", "max", "min");
      const count = reduction === "none" ? 1 : 3;
      const indices = createTensor("int64", [count, depth], (_, i) => randomAxis(x.shape[i % depth]));
      return {
        inputs: [x, indices, createTensor(x.dtype, [count, ...x.shape.slice(depth)])],
        attributes: { reduction },
      };
    },
    ArgMax: (x = createTensor(randomNumericType(), randomShape(1), randomFlag)) => ({
      inputs: [x],
      attributes: {
        axis: randomAxis(x.shape.length),
        keepdims: randomFlag(),
        select_last_index: randomFlag(),
      },
    }),
    CumSum: (x = createTensor(randomNumericType(), randomShape(1))) => ({
      inputs: [x, createScalar("int64", randomAxis(x.shape.length))],
      attributes: { exclusive: randomFlag(), reverse: randomFlag() },
    }),
    Softmax: (x = createTensor("float32", randomShape(1))) => ({
      inputs: [x],
      attributes: { axis: randomAxis(x.shape.length) },
    }),
    MatMul(batch = randomShape().slice(0, 2), depth = randomInteger(1, 4), dtype = randomNumericType()) {
      const shapes = [
        choose([depth], [...randomBroadcastShape(batch), 3, depth], [...batch, 1, depth]),
        choose([depth], [...randomBroadcastShape(batch), depth, 2]),
      ];
      return { inputs: shapes.map((dims) => createTensor(dtype, dims)) };
    },
  };
}
