import { createComputedSource, type Model, Node, Tensor, type Value } from "@longspan/ir";
import { loadModelFile } from "@longspan/ir/node";

export interface DeepExport {
  model: Model;
  /** The bytes of matrices that have been read so far. */
  getMatrixBytesRead(): number;
}

/**
 * A raw export of any depth, made from a two-layer one by repeating its second layer. The exporter shares the mask,
 * the rotary angles and the size arithmetic between layers, and so does the copy.
 */
export async function createDeepExport(path: string, layerCount: number): Promise<DeepExport> {
  const model = await loadModelFile(path);
  const { graph } = model;
  const nodes = graph.nodes;
  // Each layer has two norms, and each norm starts by squaring the residual stream.
  const [, , layerInput, , layerOutput] = nodes
    .filter(({ opType }) => opType === "Pow")
    .map((node) => node.input(0));
  const [first, end] = [layerInput, layerOutput].map(({ producer }) => nodes.indexOf(producer as Node) + 1);
  const headUses = layerOutput.uses;

  let hidden = layerOutput;
  for (let layer = 2; layer < layerCount; layer++) {
    const copies = new Map<Value, Value>([[layerInput, hidden]]);
    const getCopyName = ({ name }: Value): string =>
      /^(past|present)/.test(name) ? name.replace(".1.", `.${layer}.`) : `${name}_${layer}`;
    const getOrCreateCopy = (value: Value): Value => {
      if (!copies.has(value) && value.name.startsWith("past")) {
        copies.set(value, graph.addInput(getCopyName(value), value.dtype, value.shape));
      } else if (!copies.has(value) && value.tensor && value.tensor.byteLength > 64) {
        copies.set(value, graph.addInitializer(getCopyName(value), value.tensor));
      }
      return copies.get(value) ?? value;
    };
    for (const { opType, inputs, outputs, attributes } of nodes.slice(first, end)) {
      const options = {
        inputs: inputs.map((input) => input && getOrCreateCopy(input)),
        outputs: outputs.map(getCopyName),
        attributes,
      };
      const copy = graph.insertBefore(nodes[end], new Node(opType, options));
      for (const [index, output] of outputs.entries()) {
        copies.set(output, Object.assign(copy.outputs[index], { dtype: output.dtype, shape: output.shape }));
        if (output.isGraphOutput) graph.addOutput(copy.outputs[index]);
      }
    }
    hidden = getOrCreateCopy(layerOutput);
  }
  for (const { node, index } of headUses) node.setInput(index, hidden);
  return { model, getMatrixBytesRead: countMatrixReads(model) };
}

function countMatrixReads({ graph }: Model): () => number {
  let bytes = 0;
  for (const value of graph.initializers) {
    const stored = value.tensor;
    if (stored?.shape.length !== 2) continue;
    const source = createComputedSource(stored.byteLength, (offset, length) => {
      bytes += length;
      return stored.read(offset, length);
    });
    graph.setInitializer(value, new Tensor(stored.dtype, stored.shape, source));
  }
  return () => bytes;
}
