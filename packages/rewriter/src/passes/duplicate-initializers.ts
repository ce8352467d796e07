import type { Graph, Tensor, Value } from "@longspan/ir";
import { replaceValues } from "../engine/edit.js";
import type { Pass } from "./pass.js";

/** Tensors up to this size are compared in full; larger ones first by this many bytes. */
const KEY_BYTES = 256;

function createKey({ dtype, shape }: Tensor, bytes: Uint8Array): string {
  return `${dtype}[${shape}]${String.fromCharCode(...bytes)}`;
}

/** A key that two small tensors share only if they are equal. Undefined for others. */
export function getContentKey(tensor: Tensor): string | undefined {
  const { bytes } = tensor.source;
  return bytes && bytes.length <= KEY_BYTES ? createKey(tensor, bytes) : undefined;
}

function listConstants(graph: Graph): { value: Value; tensor: Tensor }[] {
  return [...graph.initializers].flatMap((value) =>
    value.tensor && !value.isGraphOutput ? [{ value, tensor: value.tensor }] : [],
  );
}

/** Merges equal initializers of a few elements. It reads nothing. */
export const mergeDuplicateConstants: Pass = {
  name: "duplicate-constants",
  run(model) {
    let count = 0;
    for (const graph of model.graph.allGraphs()) {
      const seen = new Map<string | undefined, Value>();
      for (const { value, tensor } of listConstants(graph)) {
        const key = getContentKey(tensor);
        const duplicate = seen.get(key);
        if (duplicate) {
          replaceValues([value], [duplicate]);
          count++;
        } else if (key) {
          seen.set(key, value);
        }
      }
    }
    return count;
  },
};

/** Merges equal initializers of any size. It reads the start of each, and the rest only where starts agree. */
export const mergeDuplicateWeights: Pass = {
  name: "duplicate-weights",
  async run(model) {
    let count = 0;
    const seen = new Map<string, { value: Value; tensor: Tensor }>();
    for (const constant of listConstants(model.graph)) {
      const { value, tensor } = constant;
      const key = createKey(tensor, await tensor.read(0, Math.min(KEY_BYTES, tensor.byteLength)));
      const duplicate = seen.get(key);
      if (duplicate && (await tensor.equals(duplicate.tensor))) {
        replaceValues([value], [duplicate.value]);
        count++;
      } else {
        seen.set(key, constant);
      }
    }
    return count;
  },
};
