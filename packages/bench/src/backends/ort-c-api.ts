// The few functions of ONNX Runtime's C API that graph capture needs, from the library inside onnxruntime-node.
// The Node binding cannot turn capture on: it creates the provider before it reads `sessionOptions.extra`, and it
// drops the run option that exempts prefill. https://github.com/microsoft/onnxruntime/blob/main/js/node/src/session_options_helper.cc
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type DataType, getDataTypeCode, type HostTensor } from "@longspan/ir";
import koffi from "koffi";
import { findPackageDirectory } from "../harness/environment.js";

/** An opaque pointer to an object of the C API. */
export type Handle = bigint;

/** Each function's index in the `OrtApi` table, which only ever grows, and its parameters. `out` is a created object. */
const FUNCTIONS = {
  CreateEnv: [3, "int", "str", "out"],
  CreateSessionFromArray: [8, "void*", "void*", "size_t", "void*", "out"],
  Run: [9, "void*", "void*", "str*", "void**", "size_t", "str*", "size_t", "void**"],
  CreateSessionOptions: [10, "out"],
  CreateRunOptions: [39, "out"],
  CreateTensorAsOrtValue: [48, "void*", "int64_t*", "size_t", "int", "out"],
  CreateTensorWithDataAsOrtValue: [49, "void*", "void*", "size_t", "int64_t*", "size_t", "int", "out"],
  CreateMemoryInfo: [68, "str", "int", "int", "int", "out"],
  AddSessionConfigEntry: [130, "void*", "str", "str"],
  CreateAllocator: [131, "void*", "void*", "out"],
  AddRunConfigEntry: [165, "void*", "str", "str"],
  SessionOptionsAppendExecutionProvider: [216, "void*", "str", "str*", "str*", "size_t"],
} as const;
const [GET_ERROR_MESSAGE, RELEASE_VALUE] = [2, 96];
/** The first version that has all of them. */
const API_VERSION = 12;
const POINTER_BYTES = 8;
const LOG_LEVEL_ERROR = 3;

function loadFunctionTable(): Handle {
  const directory = join(
    findPackageDirectory("onnxruntime-node") ?? "",
    "bin/napi-v6",
    process.platform,
    process.arch,
  );
  const file = readdirSync(directory).find((name) => /^(lib)?onnxruntime\./.test(name));
  if (!file) throw new Error(`${directory} has no ONNX Runtime library.`);
  const apiBase = koffi.load(join(directory, file)).func("void* OrtGetApiBase()")();
  return bindFunction(apiBase, 0, "void*", ["uint32_t"])(API_VERSION) as Handle;
}

type NativeFunction = (...args: unknown[]) => unknown;

function bindFunction(table: Handle, index: number, result: string, parameters: string[]): NativeFunction {
  const types = parameters.map((type) => (type === "out" ? koffi.out("void**") : type));
  return koffi.decode(koffi.decode(table, index * POINTER_BYTES, "void*"), koffi.proto(result, types));
}

export class OrtCApi {
  readonly #table = loadFunctionTable();
  readonly #functions = new Map<string, NativeFunction>(
    Object.entries(FUNCTIONS).map(([name, [index, ...parameters]]) => [
      name,
      bindFunction(this.#table, index, "void*", parameters),
    ]),
  );
  readonly releaseValue = bindFunction(this.#table, RELEASE_VALUE, "void", ["void*"]);
  readonly #environment = this.#create("CreateEnv", LOG_LEVEL_ERROR, "bench");
  readonly #hostMemory = this.#create("CreateMemoryInfo", "Cpu", 0, 0, 0);

  /** A WebGPU session, with every graph optimization, which is the default. */
  createSession(model: Uint8Array, providerOptions: Record<string, string>, dataDirectory?: string): Handle {
    const options = this.#create("CreateSessionOptions");
    if (dataDirectory) {
      const key = "session.model_external_initializers_file_folder_path";
      this.#call("AddSessionConfigEntry", options, key, dataDirectory);
    }
    const [keys, values] = [Object.keys(providerOptions), Object.values(providerOptions)];
    this.#call("SessionOptionsAppendExecutionProvider", options, "WebGPU", keys, values, keys.length);
    return this.#create("CreateSessionFromArray", this.#environment, model, model.length, options);
  }

  /** The first run with a `graphId` is captured, and later ones replay it. -1 is never captured. */
  createRunOptions(graphId: number): Handle {
    const options = this.#create("CreateRunOptions");
    this.#call("AddRunConfigEntry", options, "gpu_graph_id", String(graphId));
    return options;
  }

  createGpuAllocator(session: Handle): Handle {
    return this.#create("CreateAllocator", session, this.#create("CreateMemoryInfo", "WebGPU_Buf", 0, 0, 0));
  }

  allocateTensor(allocator: Handle, dtype: DataType, shape: readonly number[]): Handle {
    return this.#create("CreateTensorAsOrtValue", allocator, shape, shape.length, getDataTypeCode(dtype));
  }

  /** The value refers to `data`, which must outlive it. */
  wrapTensor({ dtype, shape, data }: HostTensor): Handle {
    // Reading `buffer` moves a small typed array off V8's heap, where its address could change.
    const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    const args = [bytes, bytes.length, shape, shape.length, getDataTypeCode(dtype)];
    return this.#create("CreateTensorWithDataAsOrtValue", this.#hostMemory, ...args);
  }

  /** Writes into `outputs`, on whichever device each is. */
  run(
    session: Handle,
    inputs: Record<string, Handle>,
    outputs: Record<string, Handle>,
    runOptions: Handle | null = null,
  ): void {
    const [inputNames, outputNames] = [Object.keys(inputs), Object.keys(outputs)];
    const feeds = [inputNames, Object.values(inputs), inputNames.length];
    this.#call("Run", session, runOptions, ...feeds, outputNames, outputNames.length, Object.values(outputs));
  }

  #create(name: keyof typeof FUNCTIONS, ...args: unknown[]): Handle {
    const created: (Handle | null)[] = [null];
    this.#call(name, ...args, created);
    return created[0] as Handle;
  }

  #call(name: keyof typeof FUNCTIONS, ...args: unknown[]): void {
    const status = this.#functions.get(name)?.(...args);
    if (!status) return;
    throw new Error(`${name}: ${bindFunction(this.#table, GET_ERROR_MESSAGE, "str", ["void*"])(status)}`);
  }
}
