import type { Dim, Graph, Node, Use, Value } from "@longspan/ir";

/** A graph input that a decoder carries from one pass to the next. */
export interface StateTensor {
  readonly past: Value;
  /** The value that is the next pass's `past`, if the graph has one. */
  readonly present: Value | undefined;
  /** The shape of `past`, with the sizes that only `present` or the attention node fixes. */
  readonly shape: readonly Dim[];
  /** The axis that grows with the sequence. Undefined for recurrent state, and where the shapes are ambiguous. */
  readonly positionAxis: number | undefined;
}

/** The state of one layer. */
export interface StateSpec {
  /**
   * - `full`: a row for every position, or for every block of positions.
   * - `sliding-window`: a row for every position, of which only the last `window` are read.
   * - `recurrent`: a fixed shape, whatever the length.
   */
  readonly kind: "full" | "sliding-window" | "recurrent";
  readonly window?: number;
  /** The attention node that can update `tensors`, its keys and values, in place. Other specs have one tensor. */
  readonly attention?: Node;
  readonly tensors: readonly StateTensor[];
}

const GQA = "com.microsoft.GroupQueryAttention";
const CACHED_ATTENTIONS = [GQA, "com.microsoft.DynamicSparseAttention"];
const PASTS = ["past_key", "past_value"];

/**
 * Finds which inputs of a decoder are state, and of what kind. Shapes must have been inferred.
 * `logits` is the one output that is no present. It defaults to the output of that name, or else the first.
 */
export function findStateSpecs(graph: Graph, logits?: Value): StateSpec[] {
  const specs = graph.nodes.flatMap((node) => findAttentionSpec(node) ?? []);
  const known = new Set(specs.flatMap(({ tensors }) => tensors.map(({ past }) => past)));
  const pasts = graph.inputs.filter(
    (input) => !known.has(input) && !input.initializer && (canBeState(input) || findDeclaredPresent(input)),
  );
  const readers = [...known].flatMap(findCacheReaders);
  const excluded = logits ?? graph.outputs.find(({ name }) => name === "logits") ?? graph.outputs[0];
  const presents = graph.outputs.filter(
    (output) => output !== excluded && !readers.includes(output.producer as Node),
  );
  for (const [index, past] of pasts.entries()) {
    const name = past.name.replace(/^past(_key_values)?/, "present");
    const byOrder = pasts.length === presents.length ? presents[index] : undefined;
    const present =
      presents.find((candidate) => candidate.name === name) ?? findDeclaredPresent(past) ?? byOrder;
    if (present || isAppendedTo(past)) specs.push(createPairSpec(past, present));
  }
  return specs;
}

/** The attention nodes that read a cache: the one that appends to it, then those that take its present as their past. */
export function findCacheReaders({ uses }: Value): Node[] {
  return uses.flatMap(({ node, index }) => {
    const present = isCacheUse(node, index) && findStateOutput({ node, index });
    return present === false ? [] : [node, ...(present ? findCacheReaders(present) : [])];
  });
}

/** Whether the graph itself appends to `past`, as an unfused decoder does. */
export function isAppendedTo({ uses }: Value): boolean {
  return uses.some(({ node, index }) =>
    node.operator === "Concat"
      ? index === 0
      : node.operator === "com.microsoft.MultiHeadAttention" && PASTS.includes(node.getInputName(index)),
  );
}

/** The output that the operator's schema pairs with this input, if the node has it. */
function findStateOutput({ node, index }: Use): Value | undefined {
  const outputIndex = node.schema.state?.[node.getInputName(index)] ?? -1;
  return node.hasOutput(outputIndex) ? node.outputs[outputIndex] : undefined;
}

function findDeclaredPresent({ uses }: Value): Value | undefined {
  return uses.map(findStateOutput).find(Boolean);
}

function isCacheUse(node: Node, index: number): boolean {
  return CACHED_ATTENTIONS.includes(node.operator) && PASTS.includes(node.getInputName(index));
}

/** Ids, positions, lengths, masks and embeddings are fed for each pass. */
function canBeState({ isUsed, dtype, shape, name }: Value): boolean {
  const isIndex = (shape?.length ?? 0) <= 2 && !dtype?.includes("float");
  return isUsed && !isIndex && !/mask|embeds/.test(name);
}

function findAttentionSpec(node: Node): StateSpec | undefined {
  if (!CACHED_ATTENTIONS.includes(node.operator)) return undefined;
  const pasts = PASTS.map((name) => node.optionalInput(name));
  if (!pasts.every((past): past is Value => Boolean(past?.isGraphInput))) return undefined;
  const readers = findCacheReaders(pasts[0]);
  if (!readers.every(canUpdateInPlace)) return undefined;

  const headSize = Number(node.outputs[0].shape?.at(-1)) / node.int("num_heads");
  const width = headSize / (node.int("kv_cache_bit_width", 0) === 4 ? 2 : 1) || null;
  const tensors = pasts.map((past, index): StateTensor => {
    const [batch = null, , length = null, declared] = past.shape ?? [];
    const shape = [batch, node.int("kv_num_heads"), length, typeof declared === "number" ? declared : width];
    return { past, present: node.outputs[1 + index], shape, positionAxis: 2 };
  });
  // Any other reader of a past, and the output of scores, address the rows by position.
  const windows = readers.map((reader) =>
    reader.operator === GQA && !reader.hasOutput(3) ? reader.int("local_window_size", -1) : -1,
  );
  const isWindowed = Math.min(...windows) > 0 && pasts.every(({ useCount }) => useCount === 1);
  return isWindowed
    ? { kind: "sliding-window", window: Math.max(...windows), attention: node, tensors }
    : { kind: "full", attention: node, tensors };
}

/**
 * A bias has a column for each position, so it ties the node to the exact length. A present may be a graph output or
 * another attention's past; any other reader would see the spare capacity.
 */
function canUpdateInPlace(node: Node): boolean {
  const hasBias = node.operator === GQA && node.optionalInput("attention_bias");
  const uses = node.outputs.slice(1, 3).flatMap((present) => present.uses);
  return !hasBias && uses.every((use) => isCacheUse(use.node, use.index));
}

function createPairSpec(past: Value, present: Value | undefined): StateSpec {
  const declared = past.shape ?? [];
  // A size that the past only names, as the model builder does the head size, follows from the new rows.
  const shape = declared.map((dim, axis) => {
    const presentDim = present?.shape?.[axis];
    return axis > 0 && typeof dim !== "number" && typeof presentDim === "number" ? presentDim : dim;
  });
  const freeAxes = [...shape.keys()].filter((axis) => axis > 0 && typeof shape[axis] !== "number");
  const isResized = present?.shape?.some(
    (dim, axis) => axis > 0 && typeof dim === "number" && dim !== shape[axis],
  );
  // An indexer's keys may be declared with a fixed capacity.
  const isIndexed = past.consumers.some(
    ({ operator }) => operator === "com.microsoft.SparseAttentionIndexer",
  );
  const isRecurrent = present && shape.length > 0 && freeAxes.length === 0 && !isResized && !isIndexed;
  const positionAxis = freeAxes.length === 1 ? freeAxes[0] : undefined;
  return { kind: isRecurrent ? "recurrent" : "full", tensors: [{ past, present, shape, positionAxis }] };
}
