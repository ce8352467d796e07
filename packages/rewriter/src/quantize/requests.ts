import type { Model } from "@longspan/ir";
import { RewriteError } from "../errors.js";
import type { QuantizationBits } from "./blocks.js";
import { canEqualize, divideGamma, findGamma, findUpProjection } from "./equalize.js";
import { chooseFormats } from "./formats.js";
import { computeColumnFactors, estimateImportance, normalizeImportance } from "./importance.js";
import type { LazyVector, MatrixRequest } from "./matrix.js";
import {
  countInputChannels,
  findProjectionGroups,
  type Projection,
  type ProjectionGroup,
} from "./projections.js";

export interface QuantizeOptions {
  bits: QuantizationBits;
  /**
   * For 4 bits: the mean square of each channel of a MatMul's first input over some calibration text, by that value's
   * name. For an omitted value, the channels' importance is estimated from the weights.
   */
  inputMeanSquares?: ReadonlyMap<string, Float32Array>;
}

/** Decides how each matrix is quantized, and edits the norms that absorb the column factors. Reads no tensor. */
export function prepareRequests(model: Model, options: QuantizeOptions): Map<Projection, MatrixRequest> {
  const groups = findProjectionGroups(model);
  const formats = chooseFormats(model, groups, options.bits);
  const measured = groups.map((group) => getMeasuredImportance(group, options));
  const requests = new Map<Projection, MatrixRequest>();

  for (const [index, group] of groups.entries()) {
    const format = formats[index];
    const gamma = findGamma(group);
    const matrices = group.projections.map(({ matrix }) => matrix);
    const estimated = gamma && memoize(() => estimateImportance(matrices, gamma.view.tensor));
    const importance = format.bits === 4 ? (measured[index] ?? estimated) : undefined;

    let columnFactors: LazyVector | undefined;
    if (importance && canEqualize(group)) {
      const factors = memoize(async () => computeColumnFactors(await importance()));
      const up = findUpProjection(group, [...requests.keys()]);
      if (gamma) divideGamma(gamma, factors);
      else if (up) requests.set(up, { ...(requests.get(up) as MatrixRequest), rowDivisors: factors });
      if (gamma || up) columnFactors = factors;
    }
    for (const projection of group.projections) {
      const { matrix } = projection;
      requests.set(projection, {
        name: getStoredName(projection),
        matrix,
        format,
        importance,
        columnFactors,
      });
    }
  }
  return requests;
}

function getMeasuredImportance(group: ProjectionGroup, options: QuantizeOptions): LazyVector | undefined {
  const meanSquares = options.inputMeanSquares?.get(group.input.name);
  if (!meanSquares) return undefined;
  const channelCount = countInputChannels(group);
  if (
    meanSquares.length !== channelCount ||
    !meanSquares.every((value) => value >= 0 && Number.isFinite(value))
  ) {
    throw new RewriteError("invalid-option", {
      problem: `inputMeanSquares of "${group.input.name}" must be ${channelCount} finite numbers, none negative.`,
    });
  }
  return memoize(async () => normalizeImportance(meanSquares));
}

function getStoredName({ nodes }: Projection): string {
  let stored = nodes[0].input(1);
  while (!stored.tensor && stored.producer) stored = stored.producer.input(0);
  return stored.name;
}

/** A failure, such as an aborted read, is not kept. */
function memoize(compute: LazyVector): LazyVector {
  let vector: Float32Array | undefined;
  return async () => {
    vector ??= await compute();
    return vector;
  };
}
