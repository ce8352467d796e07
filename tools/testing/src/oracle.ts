import ort from "onnxruntime-node";

export { ort };

/** An ONNX Runtime session for a file or its bytes. The CPU provider is the oracle wherever it has a kernel. */
export function createOracleSession(
  model: string | Uint8Array,
  provider: "cpu" | "webgpu" = "cpu",
): Promise<ort.InferenceSession> {
  const options = { executionProviders: [provider], intraOpNumThreads: 1, logSeverityLevel: 3 as const };
  return ort.InferenceSession.create(model as string, options);
}

export interface OracleTensor {
  dtype: ort.Tensor.Type;
  shape: readonly number[];
  data: ort.Tensor.DataType;
}

/** Runs a model once. */
export async function runOracle(
  model: string | Uint8Array,
  feeds: Record<string, OracleTensor>,
  provider: "cpu" | "webgpu" = "cpu",
): Promise<Record<string, OracleTensor>> {
  const session = await createOracleSession(model, provider);
  try {
    const tensors = Object.entries(feeds).map(([name, { dtype, data, shape }]) => [
      name,
      new ort.Tensor(dtype, data, shape),
    ]);
    const outputs = Object.entries(await session.run(Object.fromEntries(tensors)));
    return Object.fromEntries(
      outputs.map(([name, { type, dims, data }]) => [name, { dtype: type, shape: dims, data }]),
    );
  } finally {
    await session.release();
  }
}
