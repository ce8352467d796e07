/** The baselines' graph, within their directory. */
export const BASELINE_GRAPH = "onnx/model.onnx";

/** In a browser, ONNX Runtime must be told where the weights of the baselines' graph are. */
export function getExternalData(graph: string): { path: string; data: string }[] {
  return [{ path: "model.onnx.data", data: `${graph}.data` }];
}
