import { ModelError } from "../errors.js";
import type { DataType } from "../tensor/data-type.js";
import type { HostTensor } from "../tensor/host-tensor.js";
import { Tensor } from "../tensor/tensor.js";
import { Annotated } from "./annotated.js";
import { Node } from "./node.js";
import { computeTopologicalOrder } from "./order.js";
import { type Shape, Value } from "./value.js";

/** Nodes in a linked list, with their inputs, initializers and outputs. Inserting and removing a node take O(1). */
export class Graph extends Annotated implements Iterable<Node> {
  name: string;
  /** The node whose attribute this graph is. */
  parent: Node | undefined;
  readonly #initializers = new Set<Value>();
  readonly #inputSet = new Set<Value>();
  #inputs: Value[] = [];
  #outputs: Value[] = [];
  #first: Node | undefined;
  #last: Node | undefined;
  #nodeCount = 0;

  constructor(name = "main") {
    super();
    this.name = name;
  }

  get inputs(): readonly Value[] {
    return this.#inputs;
  }

  get outputs(): readonly Value[] {
    return this.#outputs;
  }

  get initializers(): ReadonlySet<Value> {
    return this.#initializers;
  }

  /** A snapshot of the nodes, in order. */
  get nodes(): Node[] {
    const nodes: Node[] = [];
    for (let node = this.#first; node; node = node.next) nodes.push(node);
    return nodes;
  }

  get nodeCount(): number {
    return this.#nodeCount;
  }

  /** Visits the nodes that existed at the start and have not been removed, so edits during iteration are safe. */
  *[Symbol.iterator](): Generator<Node> {
    for (const node of this.nodes) if (node.graph === this) yield node;
  }

  /** The nodes of this graph and of its subgraphs. */
  *allNodes(): Generator<Node> {
    for (const node of this) {
      yield node;
      if (node.graph === this) for (const subgraph of node.subgraphs) yield* subgraph.allNodes();
    }
  }

  /** This graph, then its subgraphs at every depth. */
  *allGraphs(): Generator<Graph> {
    yield this;
    for (const node of this) for (const subgraph of node.subgraphs) yield* subgraph.allGraphs();
  }

  addInput(name: string, dtype?: DataType, shape?: Shape): Value {
    const value = new Value(name, dtype, shape);
    value.owner = this;
    this.#inputs.push(value);
    this.#inputSet.add(value);
    return value;
  }

  hasInput(value: Value): boolean {
    return this.#inputSet.has(value);
  }

  /** An input with an initializer stays as that constant; any other must be unused. */
  removeInput(value: Value): void {
    if (!value.initializer) requireUnused(value);
    this.#inputSet.delete(value);
    this.#inputs = [...this.#inputSet];
  }

  addInitializer(name: string, tensor: Tensor | HostTensor): Value {
    return this.setInitializer(new Value(name), tensor);
  }

  /** Replaces an initializer's tensor, or gives an input a default. */
  setInitializer(value: Value, tensor: Tensor | HostTensor): Value {
    value.initializer = Tensor.from(tensor);
    value.owner = this;
    if (!value.isGraphInput) {
      value.dtype = tensor.dtype;
      value.shape = tensor.shape;
      value.elements = undefined;
    }
    this.#initializers.add(value);
    return value;
  }

  removeInitializer(value: Value): void {
    if (!value.isGraphInput) requireUnused(value);
    this.#initializers.delete(value);
    value.initializer = undefined;
  }

  addOutput(value: Value): void {
    this.#outputs.push(value);
    value.outputGraphs ??= new Set();
    value.outputGraphs.add(this);
  }

  setOutputs(values: readonly Value[]): void {
    for (const value of this.#outputs) value.outputGraphs?.delete(this);
    this.#outputs = [];
    for (const value of values) this.addOutput(value);
  }

  /**
   * Replaces an output with `replacement`, keeping the output's name and declared type. An Identity is
   * appended where the replacement cannot be renamed: an input, an initializer, another output or an outer value.
   */
  replaceOutput(output: Value, replacement: Value): void {
    const canRename = replacement.producer?.graph === this && !replacement.isGraphOutput;
    const renamed = canRename
      ? replacement
      : this.append(new Node("Identity", { inputs: [replacement], outputs: [output.name] })).outputs[0];
    renamed.name = output.name;
    renamed.dtype = output.dtype ?? replacement.dtype;
    renamed.shape = output.shape ?? replacement.shape;
    if (output.producer?.graph === this) output.name += "_replaced";
    this.setOutputs(this.#outputs.map((value) => (value === output ? renamed : value)));
  }

  /** Like the other insertions, moves a node that is already in a graph. */
  append(node: Node): Node {
    return this.insertBefore(undefined, node);
  }

  prepend(node: Node): Node {
    return this.insertBefore(this.#first, node);
  }

  insertAfter(anchor: Node, node: Node): Node {
    this.#requireMember(anchor);
    return this.insertBefore(anchor.next, node);
  }

  /** With no anchor, appends. */
  insertBefore(anchor: Node | undefined, node: Node): Node {
    if (anchor) this.#requireMember(anchor);
    if (anchor === node) return node;
    if (node.graph) node.graph.#unlink(node);
    this.#link(anchor ? anchor.previous : this.#last, node);
    this.#link(node, anchor);
    node.graph = this;
    this.#nodeCount++;
    return node;
  }

  /** Removes a node whose outputs are unused, and releases what it and its subgraphs read. */
  remove(node: Node): void {
    this.#requireMember(node);
    for (const output of node.outputs) requireUnused(output);
    releaseInputs(node);
    this.#unlink(node);
  }

  /** Puts producers before their consumers, in subgraphs too, moving as little as it can. Throws `graph-cycle`. */
  sort(): void {
    for (const node of computeTopologicalOrder(this)) {
      this.append(node);
      for (const subgraph of node.subgraphs) subgraph.sort();
    }
  }

  #link(left: Node | undefined, right: Node | undefined): void {
    if (left) left.next = right;
    else this.#first = right;
    if (right) right.previous = left;
    else this.#last = left;
  }

  #unlink(node: Node): void {
    this.#link(node.previous, node.next);
    node.graph = node.previous = node.next = undefined;
    this.#nodeCount--;
  }

  #requireMember(node: Node): void {
    if (node.graph !== this) {
      throw new ModelError("invalid-graph", {
        node,
        problem: `The node is not in the graph "${this.name}".`,
      });
    }
  }
}

function releaseInputs(node: Node): void {
  for (const index of node.inputs.keys()) node.setInput(index, undefined);
  for (const subgraph of node.subgraphs) {
    for (const inner of subgraph) releaseInputs(inner);
    subgraph.setOutputs([]);
  }
}

function requireUnused(value: Value): void {
  if (value.isUsed) {
    throw new ModelError("invalid-graph", {
      problem: `${value} cannot be removed: it is ${value.isGraphOutput ? "an output" : `read by ${value.uses[0].node}`}.`,
      hint: "Call replaceAllUsesWith first.",
    });
  }
}
