import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type GraphOptions, loadGraph } from "@longspan/genai/node";
import { GraphBuilder, inferShapes, type Model, type Node, type Value } from "@longspan/ir";
import { saveModelFile } from "@longspan/ir/node";
import { BASELINE_GRAPH } from "./baseline-graph.js";

/** Writes a directory that ONNX Runtime and transformers.js both load. */
export async function writeBaselineModel(
  source: string,
  directory: string,
  options: GraphOptions,
): Promise<void> {
  const { model } = await loadGraph(source, options);
  const past = model.graph.inputs.filter(({ name }) => name.startsWith("past_key_values."));
  inferShapes(model);
  for (const value of past) fixHeadSize(value);
  pruneHead(model);
  await mkdir(join(directory, "onnx"), { recursive: true });
  await saveModelFile(model, join(directory, BASELINE_GRAPH));
  // transformers.js needs only the cache's layout: the rest of the architecture is in the graph.
  const [, kvHeads, , headSize] = past[0].shape ?? [];
  const config = {
    model_type: "llama",
    num_hidden_layers: past.length / 2,
    num_key_value_heads: kvHeads,
    head_dim: headSize,
  };
  await writeFile(join(directory, "config.json"), JSON.stringify(config));
}

/** Builders leave the cache's head size symbolic. GroupQueryAttention's output width is heads × head size. */
function fixHeadSize(past: Value): void {
  const [attention] = past.consumers;
  const width = attention.outputs[0].shape?.at(-1);
  if (!past.shape || typeof past.shape[3] === "number" || typeof width !== "number") return;
  past.shape = past.shape.with(3, width / attention.int("num_heads"));
}

/** As onnxruntime-genai's `prune_lm_head`: without it a baseline computes and reads back logits for the whole prompt. */
function pruneHead({ graph }: Model): void {
  const afterHead: Value[] = [];
  let head: Node | undefined = graph.outputs.find(({ name }) => name === "logits")?.producer;
  for (; head; head = head.inputs[0]?.producer) {
    afterHead.push(head.outputs[0]);
    if (head.opType.startsWith("MatMul")) break;
  }
  if (!head) throw new Error('The graph has no MatMul or MatMulNBits node that produces "logits".');
  const { op } = new GraphBuilder(graph, { before: head });
  head.setInput(0, op.Slice(head.input(0), [-1], [2 ** 31 - 1], [1]));
  for (const value of afterHead) value.shape = value.shape?.with(1, 1);
}
