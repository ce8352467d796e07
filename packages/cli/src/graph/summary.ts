import type { ByteSource, DataType, Model, Shape, Value } from "@longspan/ir";

export interface ValueSummary {
  name: string;
  dtype: DataType | undefined;
  shape: Shape | undefined;
}

export interface GraphSummary {
  opsets: Record<string, number>;
  inputs: ValueSummary[];
  outputs: ValueSummary[];
  nodes: number;
  /** The nodes of each operator, in descending order of count. */
  operators: Record<string, number>;
  /** Weights and tables, each counted once. */
  tensorBytes: number;
}

/** Reads no weight. */
export function summarizeModel({ graph, opsets }: Model): GraphSummary {
  const nodes = [...graph.allNodes()];
  const counts = new Map<string, number>();
  for (const { operator } of nodes) counts.set(operator, (counts.get(operator) ?? 0) + 1);
  const initializers = [...graph.allGraphs()].flatMap((scope) => [...scope.initializers]);
  const tensors = [...initializers.map((value) => value.tensor), ...nodes.map((node) => node.constantTensor)];
  const sources = new Set<ByteSource>(tensors.flatMap((tensor) => tensor?.source ?? []));
  const summarizeValue = ({ name, dtype, shape }: Value): ValueSummary => ({ name, dtype, shape });
  return {
    opsets: Object.fromEntries([...opsets].map(([domain, version]) => [domain || "ai.onnx", version])),
    inputs: graph.inputs.filter((input) => !input.initializer).map(summarizeValue),
    outputs: graph.outputs.map(summarizeValue),
    nodes: nodes.length,
    operators: Object.fromEntries([...counts].sort(([, a], [, b]) => b - a)),
    tensorBytes: [...sources].reduce((sum, { size }) => sum + size, 0),
  };
}
