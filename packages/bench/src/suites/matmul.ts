import { KERNEL_COLUMNS, kernelCase } from "../backends/kernel-case.js";
import { computeMinSpeedup, getPlotPoints } from "../harness/goals.js";
import type { Case, Settings, Suite } from "../harness/suite.js";
import { computeMatmulCost, createMatmulWork, isQuantized, type MatmulShape } from "../workloads/matmul.js";

const SQUARE = { inputs: 3072, outputs: 3072 };

function createMatmulCase(settings: Settings, shape: MatmulShape): Case {
  const { format, rows, inputs, outputs } = shape;
  return kernelCase(settings, {
    name: `${format} ${inputs}x${outputs}, ${rows} ${rows === 1 ? "row" : "rows"}`,
    parameters: { ...computeMatmulCost(shape), ...shape },
    work: createMatmulWork(shape),
    baselines: {
      ort: createMatmulWork(shape),
      ...(isQuantized(shape) && rows > 1 && { "ort-level4": createMatmulWork(shape, 4) }),
    },
    tolerance: format === "f32" ? undefined : 0.03,
  });
}

function getShapes({ mode }: Settings): MatmulShape[] {
  const createShapes = (format: MatmulShape["format"], rowCounts: number[], size = SQUARE): MatmulShape[] =>
    rowCounts.map((rows) => ({ format, rows, ...size }));
  if (mode === "quick") return createShapes("q4", [1, 2, 16]);
  return [
    ...createShapes("q4", [1, 2, 4, 8, 16, 128]),
    ...createShapes("q4", [1, 5, 128], { inputs: 576, outputs: 1536 }),
    ...createShapes("q4", [1, 11], { inputs: 8192, outputs: 3072 }),
    ...(["q4f16", "q8", "f16", "f32"] as const).flatMap((format) =>
      createShapes(format, format === "q4f16" ? [1, 8, 128] : [1, 128]),
    ),
  ];
}

export const suite: Suite = {
  title: "Matrix multiplication",
  description:
    "MatMulNBits (blocks of 32) and MatMul, named inputs x outputs. `ort-level4` has `accuracy_level` 4, which lets it round the activations to 8 bits; the goal takes the faster baseline.",
  cases: (settings) => getShapes(settings).map((shape) => createMatmulCase(settings, shape)),
  columns: KERNEL_COLUMNS,
  compare: "ms",
  goals(results) {
    const smallBatches = results.filter(
      ({ parameters: { format, rows } }) =>
        `${format}`.startsWith("q4") && Number(rows) >= 2 && Number(rows) <= 16,
    );
    return [
      {
        name: "4-bit matmul with 2 to 16 rows",
        ...computeMinSpeedup(smallBatches, "ms"),
        threshold: 1.5,
        target: 3,
      },
    ];
  },
  plots(results) {
    const sweep = results.filter(({ name }) => name.startsWith("q4 3072x3072"));
    return [
      {
        name: "matmul",
        title: "4-bit matmul, 3072 × 3072",
        x: { label: "rows", scale: "log" },
        y: { label: "ms", scale: "log" },
        points: getPlotPoints(sweep, "rows", "ms"),
      },
    ];
  },
};
