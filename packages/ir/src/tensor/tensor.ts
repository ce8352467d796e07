import { type ByteSource, createMemorySource, readChunks } from "./byte-source.js";
import type { DataType } from "./data-type.js";
import { checkTensorSize, type HostTensor, hostTensorFromBytes } from "./host-tensor.js";

/** An immutable tensor whose bytes stay where they are until they are read. */
export class Tensor {
  #host: HostTensor | undefined;

  /** Throws `invalid-tensor` if the shape disagrees with the size of the source. */
  constructor(
    readonly dtype: DataType,
    readonly shape: readonly number[],
    readonly source: ByteSource,
  ) {
    checkTensorSize(dtype, shape, source.size);
  }

  /** Shares a host tensor's memory. A Tensor is returned as it is. */
  static from(tensor: HostTensor | Tensor): Tensor {
    return tensor instanceof Tensor
      ? tensor
      : new Tensor(tensor.dtype, tensor.shape, createMemorySource(tensor.data));
  }

  get byteLength(): number {
    return this.source.size;
  }

  /** The elements, if they are in memory. After loading, tensors of up to `SMALL_TENSOR_BYTES` always are. */
  get host(): HostTensor | undefined {
    const { bytes } = this.source;
    if (bytes) this.#host ??= hostTensorFromBytes(this.dtype, this.shape, bytes);
    return this.#host;
  }

  /** A range of the bytes, laid out as in `raw_data`. Do not write to them. */
  read(offset = 0, length = this.byteLength - offset): Promise<Uint8Array> {
    return this.source.read(offset, length);
  }

  /** Reads all the elements. The result is not kept. */
  async toHost(): Promise<HostTensor> {
    return this.host ?? hostTensorFromBytes(this.dtype, this.shape, await this.read());
  }

  /** Whether the types, shapes and bytes are equal. Reads both tensors in chunks, up to the first difference. */
  async equals(other: Tensor): Promise<boolean> {
    if (
      this.dtype !== other.dtype ||
      `${this.shape};${this.byteLength}` !== `${other.shape};${other.byteLength}`
    )
      return false;
    let offset = 0;
    for await (const chunk of readChunks(this.source)) {
      if (!areBytesEqual(chunk, await other.read(offset, chunk.length))) return false;
      offset += chunk.length;
    }
    return true;
  }

  /** The same bytes under another shape. */
  reshape(shape: readonly number[]): Tensor {
    return new Tensor(this.dtype, shape, this.source);
  }
}

function areBytesEqual(left: Uint8Array, right: Uint8Array): boolean {
  for (let index = 0; index < left.length; index++) if (left[index] !== right[index]) return false;
  return true;
}
