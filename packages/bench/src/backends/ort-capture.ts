// ONNX Runtime with graph capture, as onnxruntime-genai uses it: prefill runs normally, and decode replays one
// recorded step whose inputs, logits and cache stay in the same GPU buffers.
import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type DataType, encodeModel, GraphBuilder, hostTensor } from "@longspan/ir";
import type { Layout } from "../models/synthetic.js";
import { loadDriver } from "./driver.js";
import type { Counters, Generator } from "./generator.js";
import { type Handle, OrtCApi } from "./ort-c-api.js";
import { argmax } from "./ort-generator.js";

const PROVIDER_OPTIONS = { validationMode: "disabled", enableRobustness: "0" };
/** Requests of nearly the same length share a cache, and so a captured step. */
const CAPACITY_STEP = 256;

type Values = Record<string, Handle>;

/** Takes a graph with the inputs `seqlens_k` and `total_length`, and generates one sequence at a time. */
export async function openOrtCapture(file: string, layout: Layout, cacheType: DataType): Promise<Generator> {
  await loadDriver();
  const api = new OrtCApi();
  const options = { ...PROVIDER_OPTIONS, enableGraphCapture: "1" };
  // A replay copies nothing, and the C API's own copy needs a discovered GPU, so sessions of no nodes move the data.
  const createCopySession = async (dtype: DataType, names: string[]): Promise<Handle> => {
    const g = new GraphBuilder();
    for (const name of names) g.output(name, g.input(`source.${name}`, dtype), dtype);
    return api.createSession(await encodeModel(g.model()), PROVIDER_OPTIONS);
  };
  const sessions = {
    decoder: api.createSession(await readFile(file), options, dirname(file)),
    upload: await createCopySession("int32", ["input_ids", "seqlens_k", "total_length"]),
    download: await createCopySession("float32", ["logits"]),
  };
  return new CaptureGenerator(api, sessions, layout, cacheType);
}

class CaptureGenerator implements Generator {
  readonly #allocator: Handle;
  readonly #stepInputs: Values;
  readonly #gpuLogits: Handle;
  readonly #logits: Float32Array;
  readonly #hostLogits: Handle;
  readonly #prefillOptions: Handle;
  #decodeOptions: Handle | null = null;
  #graphCount = 0;
  #capacity = 0;
  #past: Values = {};
  #present: Values = {};
  #cachedPrompt = "";
  #bytesRead = 0;

  constructor(
    private readonly api: OrtCApi,
    private readonly sessions: Record<"decoder" | "upload" | "download", Handle>,
    private readonly layout: Layout,
    private readonly cacheType: DataType,
  ) {
    this.#allocator = api.createGpuAllocator(sessions.decoder);
    this.#stepInputs = {
      input_ids: api.allocateTensor(this.#allocator, "int32", [1, 1]),
      seqlens_k: api.allocateTensor(this.#allocator, "int32", [1]),
      total_length: api.allocateTensor(this.#allocator, "int32", [1]),
    };
    const shape = [1, 1, layout.vocab];
    this.#gpuLogits = api.allocateTensor(this.#allocator, "float32", shape);
    this.#logits = new Float32Array(layout.vocab);
    this.#hostLogits = api.wrapTensor({ dtype: "float32", shape, data: this.#logits });
    this.#prefillOptions = api.createRunOptions(-1);
  }

  counters(): Counters {
    return { bytesRead: this.#bytesRead };
  }

  async reserve(prompts: number[][], count: number): Promise<void> {
    if (prompts.length !== 1) throw new Error(`There are ${prompts.length} prompts; expected 1.`);
    const capacity = CAPACITY_STEP * Math.ceil((prompts[0].length + count) / CAPACITY_STEP);
    if (capacity === this.#capacity) return;
    const { layers, kvHeads, headSize } = this.layout;
    for (const value of Object.values(this.#past)) this.api.releaseValue(value);
    for (let layer = 0; layer < layers; layer++) {
      for (const name of [`${layer}.key`, `${layer}.value`]) {
        const value = this.api.allocateTensor(this.#allocator, this.cacheType, [
          1,
          kvHeads,
          capacity,
          headSize,
        ]);
        this.#past[`past_key_values.${name}`] = value;
        this.#present[`present.${name}`] = value;
      }
    }
    this.#capacity = capacity;
    this.#cachedPrompt = "";
    this.#decodeOptions = this.api.createRunOptions(++this.#graphCount);
    this.#downloadLogits(); // Waits until the new buffers are cleared.
  }

  async generate([prompt]: number[][], count: number, onStep: () => void): Promise<number[][]> {
    let ids = String(prompt) === this.#cachedPrompt ? prompt.slice(-1) : prompt;
    this.#cachedPrompt = String(prompt);
    const tokens: number[] = [];
    for (let step = 0; step < count; step++) {
      this.#runDecoder(ids, prompt.length + step);
      ids = [argmax(this.#downloadLogits())];
      tokens.push(ids[0]);
      onStep();
    }
    return [tokens];
  }

  /** Appends `ids`, after which the cache holds `totalLength` positions. */
  #runDecoder(ids: number[], totalLength: number): void {
    const { api, sessions } = this;
    const isPrefill = ids.length > 1;
    const inputs = { ...this.#stepInputs };
    if (isPrefill) inputs.input_ids = api.allocateTensor(this.#allocator, "int32", [1, ids.length]);
    const tensors = Object.entries({
      "source.input_ids": hostTensor("int32", [1, ids.length], ids),
      "source.seqlens_k": hostTensor("int32", [1], [totalLength - 1]),
      "source.total_length": hostTensor("int32", [1], [totalLength]),
    });
    const feeds = Object.fromEntries(tensors.map(([name, tensor]) => [name, api.wrapTensor(tensor)]));
    api.run(sessions.upload, feeds, inputs);
    for (const [name] of tensors) api.releaseValue(feeds[name]);
    const runOptions = isPrefill ? this.#prefillOptions : this.#decodeOptions;
    api.run(
      sessions.decoder,
      { ...inputs, ...this.#past },
      { logits: this.#gpuLogits, ...this.#present },
      runOptions,
    );
    if (isPrefill) api.releaseValue(inputs.input_ids);
  }

  #downloadLogits(): Float32Array {
    this.api.run(this.sessions.download, { "source.logits": this.#gpuLogits }, { logits: this.#hostLogits });
    this.#bytesRead += this.#logits.byteLength;
    return this.#logits;
  }
}
