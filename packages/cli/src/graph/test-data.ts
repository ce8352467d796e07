// ONNX's test-data layout: one TensorProto per file, numbered in the order of the graph's inputs or outputs.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { decodeTensor, encodeTensor, type Graph, type HostTensor, ModelError } from "@longspan/ir";
import { openFileSource, toReadError, writeFileAtomic } from "@longspan/ir/node";
import type { Tensors } from "@longspan/runtime";

export interface WrittenOutput extends Pick<HostTensor, "dtype" | "shape"> {
  name: string;
  file: string;
}

/** A tensor goes to the input that it names, or else by its file's number. */
export async function readInputs(directory: string, graph: Graph): Promise<Tensors> {
  const names = await readdir(directory).catch((error: unknown) =>
    Promise.reject(toReadError(error, directory)),
  );
  const required = graph.inputs.filter((input) => !input.initializer);
  const feeds = new Map<string, HostTensor>();
  for (const fileName of names) {
    const number = /^input_(\d+)\.pb$/.exec(fileName)?.[1];
    if (number === undefined) continue;
    const file = join(directory, fileName);
    const { name, tensor } = await decodeTensor(await openFileSource(file), { name: file });
    const input = graph.inputs.find((candidate) => candidate.name === name) ?? required.at(Number(number));
    if (!input || feeds.has(input.name)) {
      const problem = input
        ? `Another file also provides the input "${input.name}".`
        : `The model has no input "${name || number}".`;
      throw new ModelError("invalid-input", { file, problem });
    }
    feeds.set(input.name, await tensor.toHost());
  }
  const missing = required.findIndex(({ name }) => !feeds.has(name));
  if (missing >= 0) {
    throw new ModelError("file-not-found", {
      file: join(directory, `input_${missing}.pb`),
      problem: `No file provides the input "${required[missing].name}".`,
    });
  }
  return Object.fromEntries(feeds);
}

export async function writeOutputs(
  directory: string,
  graph: Graph,
  results: Tensors,
): Promise<WrittenOutput[]> {
  const written: WrittenOutput[] = [];
  for (const [index, { name }] of graph.outputs.entries()) {
    const file = join(directory, `output_${index}.pb`);
    await writeFileAtomic(file, encodeTensor(name, results[name]));
    written.push({ name, dtype: results[name].dtype, shape: results[name].shape, file });
  }
  return written;
}
