// The writer is imported on first use: the protobuf library takes longer to load than all the rest of the package.
import type { Model } from "../graph/model.js";
import { concatBytes, viewAsBytes } from "../tensor/byte-source.js";
import { getDataTypeCode } from "../tensor/data-type.js";
import type { HostTensor } from "../tensor/host-tensor.js";
import { encodeField } from "./wire.js";

/** A model file and its data file, ready to be written. */
export interface SplitModel {
  /** The size of the data file; 0 if none is needed. */
  dataBytes: number;
  /** The data file, read from the tensors one chunk at a time. */
  data(): AsyncGenerator<Uint8Array>;
  /** The model file, given the data file's path relative to it. */
  model(location: string): Uint8Array<ArrayBuffer>;
}

/** TensorProto's field numbers. */
const TENSOR = { dims: 1, dataType: 2, name: 8, rawData: 9 };

/** The model as one `.onnx` file in memory, with all its tensors inside. */
export async function encodeModel(model: Model): Promise<Uint8Array<ArrayBuffer>> {
  return (await import("./model-writer.js")).writeSingleFile(model);
}

/** Lays a model out with its large tensors in a data file. Tensors that share a source are stored once. */
export async function splitModel(model: Model): Promise<SplitModel> {
  return (await import("./model-writer.js")).writeWithExternalData(model);
}

/** A named TensorProto with `raw_data`, as in ONNX's test data. */
export function encodeTensor(name: string, { dtype, shape, data }: HostTensor): Uint8Array<ArrayBuffer> {
  return concatBytes([
    ...shape.map((size) => encodeField(TENSOR.dims, size)),
    encodeField(TENSOR.dataType, getDataTypeCode(dtype)),
    encodeField(TENSOR.name, new TextEncoder().encode(name)),
    // The bytes of a tensor of strings are its `string_data` fields.
    dtype === "string" ? viewAsBytes(data) : encodeField(TENSOR.rawData, viewAsBytes(data)),
  ]) as Uint8Array<ArrayBuffer>;
}
