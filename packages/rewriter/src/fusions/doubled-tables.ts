import { GraphBuilder, type HostTensor, hostTensorFromBytes, type Tensor, type Value } from "@longspan/ir";
import { replaceValues } from "../engine/edit.js";
import type { Pass } from "../passes/pass.js";

const ROW_SELECTION_OPS = ["Gather", "Slice"];
const PASS_THROUGH_OPS = [...ROW_SELECTION_OPS, "Unsqueeze", "Squeeze", "Cast"];
/** 131072 rows of 256 float32 channels. */
const MAX_TABLE_BYTES = 2 ** 27;

/**
 * Older exports look cos and sin up in tables whose second half repeats the first. This rewrites such a table as
 * Concat(half, half), which lets the rotary rule see the pairs without reading anything itself.
 */
export const halveDoubledTables: Pass = {
  name: "halve-rotary-tables",
  async run({ graph }) {
    const mulNodes = graph.nodes.filter(
      ({ operator, outputs }) => operator === "Mul" && outputs[0].shape?.length === 4,
    );
    const tables = new Set(
      mulNodes.flatMap(({ inputs }) => inputs.flatMap((input) => findSourceTable(input) ?? [])),
    );
    let count = 0;
    for (const table of tables) {
      const half = table.tensor && (await readRepeatedHalf(table.tensor));
      if (!half) continue;
      const builder = new GraphBuilder(graph, { before: graph.nodes[0] });
      const stored = builder.initializer(`${table.name}_half`, half);
      replaceValues([table], [builder.op.Concat(stored, stored, { axis: -1 })]);
      count++;
    }
    return count;
  },
};

/** The constant whose rows are gathered or sliced to compute `value`. */
function findSourceTable(value: Value | undefined): Value | undefined {
  let source = value;
  let hasRowSelection = false;
  while (source?.producer && PASS_THROUGH_OPS.includes(source.producer.operator)) {
    hasRowSelection ||= ROW_SELECTION_OPS.includes(source.producer.operator);
    source = source.producer.inputs[0];
  }
  return hasRowSelection && source?.tensor ? source : undefined;
}

async function readRepeatedHalf(table: Tensor): Promise<HostTensor | undefined> {
  const { dtype, shape, byteLength } = table;
  const [rowCount, width] = shape.slice(-2);
  const isFloatMatrix = shape.length >= 2 && (dtype === "float32" || dtype === "float16");
  if (!isFloatMatrix || width % 2 !== 0 || byteLength === 0 || byteLength > MAX_TABLE_BYTES) return undefined;
  if (shape.slice(0, -2).some((dim) => dim !== 1)) return undefined;
  const bytes = await table.read();
  const halfRowBytes = byteLength / rowCount / 2;
  const half = new Uint8Array(byteLength / 2);
  for (let row = 0; row < rowCount; row++) {
    for (let i = 0; i < halfRowBytes; i++) {
      half[row * halfRowBytes + i] = bytes[2 * row * halfRowBytes + i];
      if (bytes[2 * row * halfRowBytes + i] !== bytes[(2 * row + 1) * halfRowBytes + i]) return undefined;
    }
  }
  return hostTensorFromBytes(dtype, shape.with(-1, width / 2), half);
}
