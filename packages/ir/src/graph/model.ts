import { Annotated } from "./annotated.js";
import type { Attribute } from "./attribute.js";
import { cloneGraph } from "./clone.js";
import type { Graph } from "./graph.js";

/** An operator defined by a graph. The body holds its name, inputs, outputs and annotations. */
export interface ModelFunction {
  domain: string;
  overload: string;
  body: Graph;
  opsets: Map<string, number>;
  /** The attributes that it takes, each with its default if it has one. */
  attributes: Map<string, Attribute | undefined>;
}

export interface ModelOptions {
  /** Versions by domain. @default { "": 21, "com.microsoft": 1 } */
  opsets?: Record<string, number>;
  /** @default 10 */
  irVersion?: number;
}

/** A graph with its opset imports, functions and metadata. */
export class Model extends Annotated {
  graph: Graph;
  irVersion: number;
  /** Versions by domain; the default domain is "". */
  readonly opsets: Map<string, number>;
  functions: ModelFunction[] = [];
  producerName = "longspan";
  producerVersion = "";
  domain = "";
  modelVersion = 0n;

  constructor(graph: Graph, { opsets = { "": 21, "com.microsoft": 1 }, irVersion = 10 }: ModelOptions = {}) {
    super();
    this.graph = graph;
    this.irVersion = irVersion;
    this.opsets = new Map(Object.entries(opsets));
  }

  /** A copy that can be edited independently. Tensors are shared, so the cost is linear in the node count. */
  clone(): Model {
    const clone = new Model(cloneGraph(this.graph), {
      opsets: Object.fromEntries(this.opsets),
      irVersion: this.irVersion,
    });
    clone.copyAnnotations(this);
    clone.producerName = this.producerName;
    clone.producerVersion = this.producerVersion;
    clone.domain = this.domain;
    clone.modelVersion = this.modelVersion;
    clone.functions = this.functions.map((definition) => ({
      ...definition,
      body: cloneGraph(definition.body),
      opsets: new Map(definition.opsets),
      attributes: new Map(definition.attributes),
    }));
    return clone;
  }
}
