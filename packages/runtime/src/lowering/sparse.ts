import { sparseAttentionOperators } from "./attention-sparse.js";
import { indexerOperators } from "./indexer.js";

export const sparseOperators = [...indexerOperators, ...sparseAttentionOperators];
