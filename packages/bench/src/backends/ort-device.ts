// ONNX Runtime's native WebGPU provider, set up for speed.
import { encodeModel, GraphBuilder, type HostTensor, hostTensor } from "@longspan/ir";
import ort from "onnxruntime-node";
import { loadDriver } from "./driver.js";

export const WEBGPU_OPTIONS: ort.InferenceSession.SessionOptions = {
  executionProviders: [{ name: "webgpu", validationMode: "disabled", enableRobustness: false }],
  graphOptimizationLevel: "all",
  logSeverityLevel: 3,
};

export function toOrt({ dtype, shape, data }: HostTensor): ort.Tensor {
  return new ort.Tensor(dtype as "float32", data as Float32Array, shape);
}

export function fromOrt({ type, dims, data }: ort.Tensor): HostTensor {
  return { dtype: type as HostTensor["dtype"], shape: dims, data: data as Float32Array };
}

/**
 * The Node binding can neither make a GPU tensor nor wait for the queue, so one-node sessions do both. A session
 * without `preferredOutputLocation` then writes into the GPU tensors that it is given as outputs.
 */
export class OrtDevice {
  readonly #sessions = new Map<string, ort.InferenceSession>();
  #fence?: ort.Tensor;

  static async open(): Promise<OrtDevice> {
    await loadDriver();
    return new OrtDevice();
  }

  upload(tensor: HostTensor): Promise<ort.Tensor> {
    return this.#move(toOrt(tensor), "gpu-buffer");
  }

  /** Resolves when the work submitted so far is done, by reading back four bytes. */
  async idle(): Promise<void> {
    this.#fence ??= await this.upload(hostTensor("float32", [1], [0]));
    await this.#move(this.#fence, "cpu");
  }

  async #move(x: ort.Tensor, location: "cpu" | "gpu-buffer"): Promise<ort.Tensor> {
    const key = `${x.type} to ${location}`;
    let session = this.#sessions.get(key);
    if (!session) {
      const dtype = x.type as HostTensor["dtype"];
      const g = new GraphBuilder();
      g.output("y", g.input("x", dtype), dtype);
      const options = { ...WEBGPU_OPTIONS, preferredOutputLocation: location };
      session = await ort.InferenceSession.create(await encodeModel(g.model()), options);
      this.#sessions.set(key, session);
    }
    return (await session.run({ x })).y;
  }
}
