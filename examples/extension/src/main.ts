import { loadModel } from "@longspan/genai/node";
import { nonParametricLayerNorm } from "./layer-norm.js";
import { olmo } from "./olmo.js";

const [source, prompt] = process.argv.slice(2);
if (!source || !prompt) {
  console.error("Usage: node dist/main.js MODEL PROMPT");
  process.exit(2);
}
const model = await loadModel(source, { families: [olmo], operators: [nonParametricLayerNorm] });
try {
  console.log((await model.generate(prompt, { maxNewTokens: 32 })).text);
} finally {
  model.dispose();
}
