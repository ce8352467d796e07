import { causalConvOperator } from "./causal-conv.js";
import { gatedRmsNormOperator } from "./gated-rms-norm.js";
import { linearAttentionOperator } from "./linear-attention.js";
import { linearAttentionGateOperator } from "./linear-attention-gate.js";
import { lpNormalizationOperator } from "./lp-normalization.js";
import { softplusOperator } from "./softplus.js";

/** The operators of recurrent layers. `RECURRENT_OPERATORS` names them. */
export const recurrentOperators = [
  causalConvOperator,
  linearAttentionOperator,
  linearAttentionGateOperator,
  gatedRmsNormOperator,
  lpNormalizationOperator,
  softplusOperator,
];
