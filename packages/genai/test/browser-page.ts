// Runs in Chromium: the package's main entry, for `page.evaluate`.
import * as genai from "../src/index.js";
import { computeWeightsDigest } from "./weights-digest.js";

/** The codes of the notices that `loadWeightsDigest` has received. */
const noticeCodes: string[] = [];
const onNotice = ({ code }: genai.LoadNotice) => noticeCodes.push(code);

/** Loads a model, and gives its greedy tokens after `prompt` with the progress that it reported. */
async function loadAndGenerate(source: genai.BrowserSource, prompt: number[], count: number, options = {}) {
  const progress: genai.LoadProgress[] = [];
  const network = { retryDelayMs: 0 };
  const model = await genai.loadModel(source, {
    network,
    onProgress: (step) => progress.push(step),
    ...options,
  });
  const { tokenIds } = await model.generate(prompt, { maxNewTokens: count, temperature: 0, ignoreEos: true });
  model.dispose();
  return { tokenIds, progress };
}

/** Loads a model with no GPU, which is quick, and gives a digest of the weights that an engine would get. */
async function loadWeightsDigest(source: genai.BrowserSource, options = {}) {
  let result = "";
  const createEngine = async (model) => {
    result = await computeWeightsDigest(model);
    return { maxLength: 1, dispose() {} };
  };
  await genai.loadModel(source, { network: { retryDelayMs: 0 }, createEngine, onNotice, ...options });
  return result;
}

/** The code of the error that a load fails with. */
function catchLoadErrorCode(source: genai.BrowserSource, options = {}) {
  return loadWeightsDigest(source, options).then(
    () => "loaded",
    (error) => (error instanceof DOMException ? error.name : error.code),
  );
}

Object.assign(globalThis, {
  genai,
  loadAndGenerate,
  loadWeightsDigest,
  catchLoadErrorCode,
  noticeCodes,
  computeWeightsDigest,
});
