// A separate entry point, so that a page can fetch the quantizer with import() when it needs it.
export type { QuantizationBits } from "./blocks.js";
export { quantizeWeights } from "./quantize.js";
export type { QuantizeOptions } from "./requests.js";
