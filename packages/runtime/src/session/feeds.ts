import {
  type Graph,
  type HostTensor,
  hostTensorFromBytes,
  ModelError,
  type Value,
  viewAsBytes,
} from "@longspan/ir";

/** Tensors by the names of a graph's inputs or outputs. */
export type Tensors = Readonly<Record<string, HostTensor>>;

/** Throws unless the feeds are the graph's inputs, of the declared types and sizes. */
export function checkFeeds(graph: Graph, feeds: Tensors): void {
  for (const name of Object.keys(feeds)) getValueByName(graph.inputs, name, "input");
  for (const { name, dtype, shape, initializer } of graph.inputs) {
    if (!Object.hasOwn(feeds, name)) {
      if (initializer) continue;
      throw new ModelError("invalid-input", { problem: `The input "${name}" is missing.` });
    }
    const feed = feeds[name];
    hostTensorFromBytes(feed.dtype, feed.shape, viewAsBytes(feed.data));
    const matchesDim = (dim: unknown, axis: number): boolean =>
      typeof dim !== "number" || dim === feed.shape[axis];
    const isShapeValid = !shape || (shape.length === feed.shape.length && shape.every(matchesDim));
    if (!isShapeValid || feed.dtype !== (dtype ?? feed.dtype)) {
      throw new ModelError("invalid-input", {
        problem: `The input "${name}" must be ${dtype}[${shape ?? "…"}], but is ${feed.dtype}[${feed.shape}].`,
      });
    }
  }
}

export function getValueByName(values: readonly Value[], name: string, kind: "input" | "output"): Value {
  const value = values.find((candidate) => candidate.name === name);
  if (value) return value;
  const names = values.slice(0, 8).map((candidate) => candidate.name);
  throw new ModelError("invalid-input", {
    problem: `The model has no ${kind} "${name}".`,
    hint: `It has ${names.join(", ")}${values.length > names.length ? ", …" : "."}`,
  });
}
