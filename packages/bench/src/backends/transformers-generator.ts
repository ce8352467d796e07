import { AutoModelForCausalLM, env, Tensor, type TextStreamer } from "@huggingface/transformers";
import type { Counters, Generator } from "./generator.js";

/** transformers.js as its users call it. `root` is a directory or a URL, and `name` a directory within it. */
export async function openTransformers(
  root: string,
  name: string,
  counters: () => Counters,
  sessionOptions: object,
): Promise<Generator> {
  Object.assign(env, {
    localModelPath: root,
    allowLocalModels: true,
    allowRemoteModels: false,
    useBrowserCache: false,
    useWasmCache: false,
  });
  // Otherwise it fetches ONNX Runtime's WebAssembly from a CDN, not the copy that was bundled with it.
  if (env.backends.onnx.wasm) env.backends.onnx.wasm.wasmPaths = undefined;
  // The dtype only picks the file with no suffix, whatever its weights are.
  const options = { device: "webgpu", dtype: "fp32", session_options: sessionOptions } as const;
  const model = await AutoModelForCausalLM.from_pretrained(name, options);
  return {
    counters,
    async generate(prompts, count, onStep) {
      const shape = [prompts.length, prompts[0].length];
      const ids = BigInt64Array.from(prompts.flat(), BigInt);
      let callCount = 0;
      const sequences = await model.generate({
        input_ids: new Tensor("int64", ids, shape),
        attention_mask: new Tensor(
          "int64",
          ids.map(() => 1n),
          shape,
        ),
        max_new_tokens: count,
        do_sample: false,
        // The first call passes the prompt.
        streamer: { put: () => callCount++ > 0 && onStep(), end() {} } as unknown as TextStreamer,
      });
      return (sequences as Tensor).tolist().map((row: bigint[]) => row.slice(shape[1]).map(Number));
    },
  };
}
