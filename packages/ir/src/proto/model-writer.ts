import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import {
  type FunctionProto,
  FunctionProtoSchema,
  type ModelProto,
  ModelProtoSchema,
  StringStringEntryProtoSchema,
  type TensorProto,
  TensorProto_DataLocation,
  TensorProtoSchema,
} from "onnx-buf";
import type { Model, ModelFunction } from "../graph/model.js";
import { checkLimit, SMALL_TENSOR_BYTES } from "../limits.js";
import { type ByteSource, readChunks } from "../tensor/byte-source.js";
import type { DataType } from "../tensor/data-type.js";
import { createAnnotatedMessage } from "./annotations.js";
import { GraphWriter } from "./graph-writer.js";
import type { SplitModel } from "./save.js";

/** Large tensors start where they can be memory-mapped on any system; others on a cache line. */
const MAPPED_TENSOR_BYTES = 2 ** 20;
const MAPPED_ALIGNMENT = 2 ** 16;
const ALIGNMENT = 64;

export async function writeSingleFile(model: Model): Promise<Uint8Array<ArrayBuffer>> {
  const writer = new GraphWriter();
  const proto = writeModel(model, writer);
  const totalBytes = writer.tensors.reduce((sum, { tensor }) => sum + tensor.byteLength, 0);
  checkLimit("fileBytes", totalBytes, "The size of a model without external data");
  for (const { proto, tensor } of writer.tensors) setData(proto, tensor.dtype, await tensor.read());
  return toBinary(ModelProtoSchema, proto);
}

export async function writeWithExternalData(model: Model): Promise<SplitModel> {
  const writer = new GraphWriter();
  const modelProto = writeModel(model, writer);
  const location = create(StringStringEntryProtoSchema, { key: "location" });
  const offsets = new Map<ByteSource, number>();
  let dataBytes = 0;
  for (const { proto, tensor } of writer.tensors) {
    const { source, byteLength, dtype } = tensor;
    if (byteLength <= SMALL_TENSOR_BYTES || dtype === "string") {
      setData(proto, dtype, await tensor.read());
      continue;
    }
    if (!offsets.has(source)) {
      const alignment = byteLength >= MAPPED_TENSOR_BYTES ? MAPPED_ALIGNMENT : ALIGNMENT;
      const start = Math.ceil(dataBytes / alignment) * alignment;
      offsets.set(source, start);
      dataBytes = start + byteLength;
    }
    const rangeEntries = Object.entries({ offset: offsets.get(source), length: byteLength });
    proto.dataLocation = TensorProto_DataLocation.EXTERNAL;
    proto.externalData = [
      location,
      ...rangeEntries.map(([key, value]) =>
        create(StringStringEntryProtoSchema, { key, value: String(value) }),
      ),
    ];
  }
  return {
    dataBytes,
    data: () => streamData(offsets),
    model(path) {
      location.value = path;
      return toBinary(ModelProtoSchema, modelProto);
    },
  };
}

async function* streamData(offsets: Map<ByteSource, number>): AsyncGenerator<Uint8Array> {
  let position = 0;
  for (const [source, offset] of offsets) {
    if (offset > position) yield new Uint8Array(offset - position);
    yield* readChunks(source);
    position = offset + source.size;
  }
}

function setData(proto: TensorProto, dtype: DataType, bytes: Uint8Array): void {
  if (dtype === "string") proto.stringData = fromBinary(TensorProtoSchema, bytes).stringData;
  else proto.rawData = bytes as Uint8Array<ArrayBuffer>;
}

function writeModel(model: Model, writer: GraphWriter): ModelProto {
  return createAnnotatedMessage(model, ModelProtoSchema, {
    irVersion: BigInt(model.irVersion),
    opsetImport: writeOpsets(model.opsets),
    producerName: model.producerName || undefined,
    producerVersion: model.producerVersion || undefined,
    domain: model.domain || undefined,
    modelVersion: model.modelVersion || undefined,
    graph: writer.writeRootGraph(model.graph),
    functions: model.functions.map((definition) => writeFunction(definition, writer)),
  });
}

function writeFunction(definition: ModelFunction, writer: GraphWriter): FunctionProto {
  const { name, node, input, output, valueInfo, docString, metadataProps } = writer.writeRootGraph(
    definition.body,
  );
  const attributes = [...definition.attributes];
  return create(FunctionProtoSchema, {
    name,
    node,
    metadataProps,
    docString: docString || undefined,
    domain: definition.domain,
    overload: definition.overload || undefined,
    opsetImport: writeOpsets(definition.opsets),
    input: input.map((info) => info.name),
    output: output.map((info) => info.name),
    valueInfo: [...input, ...valueInfo, ...output].filter((info) => info.type),
    attribute: attributes.filter(([, fallback]) => !fallback).map(([key]) => key),
    attributeProto: attributes.flatMap(([key, fallback]) =>
      fallback ? [writer.writeAttribute(key, fallback)] : [],
    ),
  });
}

function writeOpsets(opsets: Map<string, number>): { domain: string; version: bigint }[] {
  return [...opsets].map(([domain, version]) => ({ domain, version: BigInt(version) }));
}
