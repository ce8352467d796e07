import { isValidResult, type Run } from "./results.js";
import { ratio } from "./statistics.js";
import type { Column } from "./suite.js";

type Quantity = "bytes" | "flops";

/** In GB/s or GFLOP/s. */
function createRateGetter(quantity: Quantity): Column["value"] {
  return ({ metrics }, { parameters }) =>
    quantity in parameters ? ratio(Number(parameters[quantity]) / 1e6, metrics.ms) : undefined;
}

/** The best rate that the run's `limits` suite reached, in GB/s or GFLOP/s. */
export function getPeakRate(run: Run, quantity: Quantity): number | undefined {
  const rates = (run.suites.limits ?? []).flatMap((result) =>
    result.contenders
      .filter(isValidResult)
      .flatMap((backend) => createRateGetter(quantity)(backend, result, run) ?? []),
  );
  return rates.length > 0 ? Math.max(...rates) : undefined;
}

function createPercentGetter(quantity: Quantity): Column["value"] {
  return (backend, result, run) => {
    const fraction = ratio(createRateGetter(quantity)(backend, result, run), getPeakRate(run, quantity));
    return fraction && Math.round(100 * fraction);
  };
}

export const RATE_COLUMNS: Column[] = [
  { heading: "GB/s", value: createRateGetter("bytes") },
  { heading: "GFLOP/s", value: createRateGetter("flops") },
];

/** For cases with the parameters `bytes` and `flops`, and the metric `ms`. */
export const LIMIT_COLUMNS: Column[] = [
  ...RATE_COLUMNS,
  { heading: "% of read limit", value: createPercentGetter("bytes") },
  { heading: "% of FLOP limit", value: createPercentGetter("flops") },
];
