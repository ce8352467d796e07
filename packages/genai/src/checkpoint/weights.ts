import {
  createComputedSource,
  getByteLength,
  sliceSource,
  Tensor,
  toFloat32,
  viewAsBytes,
} from "@longspan/ir";
import { LoadError } from "../load-error.js";

/** Buffers that some checkpoints store, and that follow from the config. */
const DERIVED = /\.rotary_emb\.(inv_freq|cos_cached|sin_cached)$/;

/** A checkpoint's tensors. Each is checked against the shape that the config implies, and none may be left over. */
export class CheckpointWeights {
  readonly #where: string;
  readonly #unused: Map<string, Tensor>;

  /** `where` names the checkpoint in messages. */
  constructor(tensors: ReadonlyMap<string, Tensor>, where: string) {
    this.#unused = new Map(tensors);
    this.#where = where;
  }

  has(name: string): boolean {
    return this.#unused.has(name);
  }

  /** In its stored dtype. */
  take(name: string, shape: readonly number[]): Tensor {
    const tensor = this.#unused.get(name);
    if (!tensor || String(tensor.shape) !== String(shape)) {
      throw new LoadError("invalid-checkpoint", {
        where: this.#where,
        problem: `"${name}" is ${tensor ? `[${tensor.shape}]` : "missing"}; config.json implies [${shape}].`,
      });
    }
    this.#unused.delete(name);
    return tensor;
  }

  /** As float32, with `transform` applied to each element. */
  takeFloat32(name: string, shape: readonly number[], transform = (value: number): number => value): Tensor {
    const stored = this.take(name, shape);
    const read = async (start: number, bytes: number): Promise<Uint8Array> =>
      viewAsBytes(toFloat32(await stored.toHost()).map(transform)).subarray(start, start + bytes);
    return new Tensor("float32", shape, createComputedSource(getByteLength("float32", shape), read));
  }

  /** Drops the tensor `name`, if the checkpoint has it. */
  discard(name: string): void {
    this.#unused.delete(name);
  }

  /** Drops the tensor `name` if it is a byte-for-byte copy of `original`. Reads both, up to the first difference. */
  async dropDuplicate(name: string, original: string): Promise<void> {
    const [left, right] = [name, original].map((key) => this.#unused.get(key));
    if (left && right && (await left.equals(right))) this.#unused.delete(name);
  }

  /** A tensor that the graph does not use means that the model is not what its config says. */
  requireAllUsed(): void {
    const names = [...this.#unused.keys()].filter((name) => !DERIVED.test(name));
    if (names.length === 0) return;
    const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
    throw new LoadError("unsupported-model", {
      where: this.#where,
      problem: `The model that config.json describes does not use ${names.slice(0, 3).join(", ")}${more}.`,
    });
  }
}

/** The upper and lower halves of a matrix, uncopied. */
export function splitRowsInHalf({ dtype, shape: [rowCount, columnCount], source }: Tensor): Tensor[] {
  const bytes = source.size / 2;
  return [0, bytes].map(
    (start) => new Tensor(dtype, [rowCount / 2, columnCount], sliceSource(source, start, bytes)),
  );
}
