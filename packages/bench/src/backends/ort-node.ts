import { encodeModel, GraphBuilder } from "@longspan/ir";
import ort from "onnxruntime-node";
import type { Check } from "../harness/suite.js";
import { loadDriver } from "./driver.js";
import type { Generator } from "./generator.js";
import { OrtDevice, toOrt, WEBGPU_OPTIONS } from "./ort-device.js";
import { argmax, createZeroTensor, getGpuOutputLocations, OrtGenerator } from "./ort-generator.js";

/** An id is accepted if max − logit ≤ TOLERANCE · (max − mean). */
const TOLERANCE = 0.03;

/** Whether ONNX Runtime's device compiles an f16 shader. */
export async function hasShaderF16(): Promise<boolean> {
  await loadDriver();
  const g = new GraphBuilder();
  g.output("y", g.op.Sigmoid(g.input("x", "float16", [4])), "float16", [4]);
  try {
    const session = await ort.InferenceSession.create(await encodeModel(g.model()), WEBGPU_OPTIONS);
    await session.run({ x: toOrt(createZeroTensor("float16", [4])) });
    return true;
  } catch (error) {
    if (/f16/i.test((error as Error).message)) return false;
    throw error;
  }
}

/** One cache of the full length, on the GPU, updated in place. */
export async function openOrtInPlace(file: string, chunkSize?: number): Promise<Generator> {
  const device = await OrtDevice.open();
  const session = await ort.InferenceSession.create(file, WEBGPU_OPTIONS);
  return new OrtGenerator({
    Tensor: ort.Tensor,
    session,
    chunkSize,
    allocate: (dtype, shape) => device.upload(createZeroTensor(dtype, shape)),
  });
}

/** The cache stays on the GPU, and each step copies it into a longer one. A raw export can do no better. */
export async function openOrtGrowing(file: string, layerCount: number): Promise<Generator> {
  await loadDriver();
  const options = { ...WEBGPU_OPTIONS, preferredOutputLocation: getGpuOutputLocations(layerCount) };
  return new OrtGenerator({ Tensor: ort.Tensor, session: await ort.InferenceSession.create(file, options) });
}

/**
 * Checks the ids that follow each prompt, concatenated in one list. ONNX Runtime CPU is fed the backend's
 * ids (teacher forcing), so that one near tie does not invalidate all later tokens.
 */
export async function createTokenOracle(file: string): Promise<(prompts: number[][]) => Check> {
  const session = await ort.InferenceSession.create(file, { logSeverityLevel: 3 });
  const oracle = new OrtGenerator({ Tensor: ort.Tensor, session });
  const prefilled = new Map<string, ReturnType<OrtGenerator["forward"]>>();
  const createEmptyCache = (batch: number): ReturnType<OrtGenerator["createCache"]> =>
    oracle.createCache(batch, 0);

  return (prompts) => async (output) => {
    const [length, count] = [prompts[0].length, output.length / prompts.length];
    const prefill =
      prefilled.get(`${prompts}`) ?? oracle.forward(await createEmptyCache(prompts.length), prompts, length);
    prefilled.set(`${prompts}`, prefill);
    let state = await prefill;
    let mismatchCount = 0;
    for (let step = 0; step < count; step++) {
      const ids = prompts.map((_, row) => [output[row * count + step]]);
      mismatchCount += state.logits.filter((logits, row) => !isNearMaxLogit(logits, ids[row][0])).length;
      if (step + 1 < count) state = await oracle.forward(state.cache, ids, length + step + 1);
    }
    return mismatchCount > 0 ? `${mismatchCount} of ${output.length} tokens are not the oracle's` : undefined;
  };
}

function isNearMaxLogit(logits: Float32Array, id: number): boolean {
  const maxLogit = logits[argmax(logits)];
  const mean = logits.reduce((total, logit) => total + logit) / logits.length;
  return maxLogit - logits[id] <= TOLERANCE * (maxLogit - mean);
}
