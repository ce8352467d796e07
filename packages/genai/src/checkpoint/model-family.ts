import type { FamilyConfig } from "./architecture.js";
import { DecoderBuilder } from "./decoder-builder.js";

/** How a family reads its config, and how its layers differ from Llama's. */
export interface ModelFamilyDefinition extends FamilyConfig {
  /** A subclass that overrides the modules that differ. @default DecoderBuilder */
  readonly Builder?: typeof DecoderBuilder;
  /**
   * The name by which the builder takes a tensor of the checkpoint, or undefined to skip the tensor. A shard that
   * holds only skipped tensors is not downloaded.
   */
  readonly mapTensorName?: (name: string) => string | undefined;
}

/** A family of checkpoints. Make one with {@link defineModelFamily}. */
export interface ModelFamily extends ModelFamilyDefinition {
  readonly Builder: typeof DecoderBuilder;
}

/**
 * Defines a family of safetensors checkpoints, for the `families` option of `loadModel`.
 *
 * @example
 * const family = defineModelFamily({ modelType: "my_llama", defaults: { rms_norm_eps: 1e-5 } });
 */
export function defineModelFamily(definition: ModelFamilyDefinition): ModelFamily {
  return { ...definition, Builder: definition.Builder ?? DecoderBuilder };
}
