import { elementCount, isSameShape } from "@longspan/ir";
import { type layerNorm, rmsNorm } from "@longspan/kernels-webgpu";
import type { Lowering, LoweringContext } from "../plan/lowering.js";
import type { DeviceTensor } from "../tensor/memory.js";
import { getAxis } from "./basic.js";
import { emitBroadcast, emitFilled, emitTemporary } from "./views.js";

/** The names that an operator gives these inputs. */
interface NormInputs {
  gamma: string;
  skip?: string;
  bias?: string;
  beta?: string;
}

export const NORM_EPSILON = 1e-5;
export const SKIP_NORM_EPSILON = 1e-12;
const SUM_OUTPUT = 3;

/** Computes the optional outputs 1 and 2, for the sum of `addends`. */
export type StatisticsEmitter = (
  context: LoweringContext,
  addends: readonly DeviceTensor[],
  options: { rows: number; width: number; epsilon: number; isCentered: boolean },
) => void;

/** Without `emitStatistics` it suits only nodes that omit those outputs. */
export function createNormLowering(
  program: typeof layerNorm,
  inputs: NormInputs,
  defaultEpsilon: number,
  emitStatistics?: StatisticsEmitter,
): Lowering {
  return {
    lower(context) {
      const x = context.input("x");
      const shape = x.shape.slice(getAxis(context, -1));
      const width = elementCount(shape);
      const [gamma, bias, beta, skip] = [inputs.gamma, inputs.bias, inputs.beta, inputs.skip].map((name) =>
        name === undefined ? undefined : context.optionalInput(name),
      );
      // The kernel takes one scale and one beta for all rows. Ones that differ between rows are applied after it.
      const isPerRow = [gamma, beta].some((tensor) =>
        tensor?.shape.slice(0, -shape.length).some((size) => size !== 1),
      );
      const rowType = { dtype: x.dtype, shape };
      const toRow = (tensor: DeviceTensor | undefined): DeviceTensor | undefined => {
        const row = tensor && { ...tensor, shape: tensor.shape.slice(-shape.length) };
        if (!row || isSameShape(row.shape, shape)) return row;
        return emitBroadcast(context, "Identity", [row], context.temporary(rowType));
      };
      const affine = isPerRow
        ? { gamma: emitFilled(context, rowType, 1) }
        : { gamma: toRow(gamma), beta: toRow(beta) };
      let y = context.temporary(context.outputType());
      const sum = context.optionalOutput(SUM_OUTPUT);
      const options = {
        rows: elementCount(x.shape) / width,
        width,
        epsilon: context.node.float("epsilon", defaultEpsilon),
        skip: skip && { rows: elementCount(skip.shape) / width },
        bias: Boolean(bias),
        beta: affine.beta && true,
        sum: Boolean(sum),
      };
      context.emit(context.program(program, options), { x, skip, bias, sum, y, ...affine });
      if (isPerRow && gamma) y = emitTemporary(context, "Mul", y, gamma);
      if (isPerRow && beta) y = emitTemporary(context, "Add", y, beta);
      context.setOutput(y);
      const addends = [x, skip, bias].filter((addend) => addend !== undefined);
      emitStatistics?.(context, addends, { ...options, isCentered: program !== rmsNorm });
    },
  };
}

export function createRmsNormLowerings(emitStatistics?: StatisticsEmitter): Record<string, Lowering> {
  const plain = createNormLowering(rmsNorm, { gamma: "scale" }, NORM_EPSILON, emitStatistics);
  return {
    SimplifiedLayerNormalization: plain,
    RMSNormalization: plain,
    SkipSimplifiedLayerNormalization: createNormLowering(
      rmsNorm,
      { skip: "skip", gamma: "gamma", bias: "bias" },
      SKIP_NORM_EPSILON,
      emitStatistics,
    ),
  };
}
