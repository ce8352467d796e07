import { type Graph, GraphBuilder, Value } from "@longspan/ir";
import { inferTypes } from "./inference.js";

type Factory<T> = (key: Value, builder: GraphBuilder) => T;

/** What the rewrites of one run share, by the function that made it and the Value that it was made for. */
export class SharedValues {
  readonly #results = new Map<Factory<unknown>, Map<Value, unknown>>();

  get<T>(key: Value, make: Factory<T>): T {
    const results = this.#results.get(make) ?? new Map<Value, unknown>();
    this.#results.set(make, results);
    if (!results.has(key) || containsRemovedValue(results.get(key))) {
      const builder = createBuilderAfter(key);
      results.set(key, make(key, builder));
      for (const node of builder.created) inferTypes(node);
    }
    return results.get(key) as T;
  }
}

function createBuilderAfter({ graph, producer }: Value): GraphBuilder {
  const [first] = producer ? [producer.next] : (graph as Graph);
  return new GraphBuilder(graph, { before: first });
}

/** Looks at a result and at its fields. */
function containsRemovedValue(result: unknown): boolean {
  const fields = result instanceof Value ? [result] : Object.values(result ?? {});
  return fields.some((field) => field instanceof Value && isRemoved(field));
}

function isRemoved(value: Value): boolean {
  return value.producer ? !value.producer.graph : !value.initializer && !value.isGraphInput;
}
