import { getByteLength } from "@longspan/ir";
import * as ort from "onnxruntime-web/webgpu";
import type { Counters, Generator } from "../backends/generator.js";
import { getGpuOutputLocations, OrtGenerator } from "../backends/ort-generator.js";
import { getExternalData } from "../models/baseline-graph.js";

/** onnxruntime-web's WebGPU provider, with one cache of the full length, on the GPU, updated in place. */
export async function openOrtWeb(
  graph: string,
  layerCount: number,
  counters: () => Counters,
): Promise<Generator> {
  const session = await ort.InferenceSession.create(graph, {
    executionProviders: [{ name: "webgpu", validationMode: "wgpuOnly" }],
    preferredOutputLocation: getGpuOutputLocations(layerCount),
    externalData: getExternalData(graph),
    logSeverityLevel: 3,
  });
  const device: GPUDevice = await ort.env.webgpu.device;
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  return new OrtGenerator({
    Tensor: ort.Tensor,
    session,
    counters,
    async allocate(dtype, dims) {
      const buffer = device.createBuffer({ size: getByteLength(dtype, dims), usage });
      return ort.Tensor.fromGpuBuffer(buffer, {
        dataType: dtype as "float32",
        dims,
        dispose: () => buffer.destroy(),
      });
    },
  });
}
