import { CAUSAL_CONV_WITH_STATE, type Dim, type Value } from "@longspan/ir";
import * as v from "valibot";
import { createCountSchema } from "../files/json.js";
import { DecoderBuilder } from "./decoder-builder.js";

/** A convolution with one tap has no state. */
export const kernelSizeSchema = v.pipe(createCountSchema(), v.minValue(2));

export interface ConvolutionOptions {
  channelCount: number;
  kernelSize: number;
  /** @default false */
  bias?: boolean;
  /** @default "none" */
  activation?: "none" | "silu";
}

/** The base of the families that mix attention layers with layers whose state has a fixed size. */
export class HybridBuilder extends DecoderBuilder {
  /**
   * The depthwise `nn.Conv1d` module `name`, applied causally to `x`, [batch, tokens, channels]. The layer's state
   * `conv` holds the last `kernelSize` − 1 inputs.
   */
  buildCausalConvolution(x: Value, name: string, layer: number, options: ConvolutionOptions): Value {
    const { graphBuilder: g, op, weights } = this;
    const { channelCount, kernelSize, bias = false, activation = "none" } = options;
    const stateShape: Dim[] = ["batch_size", channelCount, kernelSize - 1];
    const weight = weights.takeFloat32(`${name}.weight`, [channelCount, 1, kernelSize]);
    const [output, present] = g.callOperator(
      CAUSAL_CONV_WITH_STATE,
      {
        input: op.Transpose(x, { perm: [0, 2, 1] }),
        weight: g.initializer(`${name}.weight`, weight),
        bias: bias ? this.addVector(`${name}.bias`, channelCount) : undefined,
        past_state: this.addPast(`${layer}.conv`, stateShape),
      },
      { name, attributes: { activation } },
    );
    this.addPresent(`${layer}.conv`, present, stateShape);
    return op.Transpose(output, { perm: [0, 2, 1] });
  }
}
