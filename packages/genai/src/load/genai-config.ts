import type { Graph, Value } from "@longspan/ir";
import type { Architecture } from "../checkpoint/architecture.js";
import type { Configs } from "./configs.js";
import { getEosTokenIds, getGenerationDefaults } from "./defaults.js";

/** The `genai_config.json` for a built graph. onnxruntime-genai rejects keys that it does not know. */
export function createGenaiConfig(
  architecture: Architecture,
  graph: Graph,
  configs: Configs,
  contextLength: number,
): object {
  const eos = getEosTokenIds(configs);
  const { bos_token_id: bos, pad_token_id: pad } = configs.transformers ?? {};
  const defaults = getGenerationDefaults(configs.search);
  const findPast = (state: string): Value | undefined =>
    graph.inputs.find(({ name }) => name.endsWith(`.${state}`));
  const [convolution, recurrent] = ["conv", "recurrent"].map(findPast);
  const layerTypes = architecture.layers.map(({ type }) => type);
  return {
    model: {
      type: architecture.modelType,
      vocab_size: architecture.vocabSize,
      context_length: contextLength,
      bos_token_id: bos,
      eos_token_id: eos.length > 0 ? eos : undefined,
      pad_token_id: pad ?? eos.at(0),
      decoder: {
        filename: "model.onnx",
        session_options: { log_id: "onnxruntime-genai", provider_options: [] },
        hidden_size: architecture.hiddenSize,
        head_size: architecture.headSize,
        num_attention_heads: architecture.numHeads,
        num_key_value_heads: architecture.kvHeads,
        num_hidden_layers: architecture.layers.length,
        ...(layerTypes.includes("conv") && {
          layer_types: layerTypes,
          conv_cache_size: convolution?.shape?.at(-1),
        }),
        inputs: {
          input_ids: "input_ids",
          attention_mask: "attention_mask",
          past_key_names: "past_key_values.%d.key",
          past_value_names: "past_key_values.%d.value",
          past_conv_names: convolution && "past_key_values.%d.conv",
          past_recurrent_names: recurrent && "past_key_values.%d.recurrent",
        },
        outputs: {
          logits: "logits",
          present_key_names: "present.%d.key",
          present_value_names: "present.%d.value",
          present_conv_names: convolution && "present.%d.conv",
          present_recurrent_names: recurrent && "present.%d.recurrent",
        },
      },
    },
    search: {
      max_length: contextLength,
      past_present_share_buffer: true,
      do_sample: configs.search.do_sample ?? false,
      temperature: configs.search.temperature,
      top_k: configs.search.top_k,
      top_p: defaults.topP ?? 1,
      min_length: defaults.minLength,
      repetition_penalty: defaults.repetitionPenalty,
      no_repeat_ngram_size: defaults.noRepeatNgramSize,
    },
  };
}
