import { type BackendResult, type CaseResult, findBackendResult, isValidResult } from "./results.js";
import { ratio } from "./statistics.js";
import { type Column, type Goal, isLongspan, type LinePlot, LONGSPAN_NAME } from "./suite.js";

/** A column that shows one metric, times `scale`. */
export function createMetricColumn(heading: string, metric: string, scale = 1): Column {
  return { heading, value: ({ metrics }) => (metric in metrics ? metrics[metric] * scale : undefined) };
}

/** A column that shows the rate per second, where `metric` is in milliseconds. */
export function createRateColumn(heading: string, metric: string): Column {
  return { heading, value: ({ metrics }) => ratio(1000, metrics[metric]) };
}

/**
 * Longspan's minimum speedup over all cases and all backends whose names start with `baseline`. The time of a baseline
 * with a wrong output counts, and is noted. The value is 0 if Longspan is wrong or does not finish in any case.
 */
export function computeMinSpeedup(
  results: readonly CaseResult[],
  metric: string,
  baseline = "ort",
): Pick<Goal, "value" | "bound" | "unit" | "note"> {
  const getBaselines = ({ contenders }: CaseResult): BackendResult[] =>
    contenders.filter(({ name }) => !isLongspan(name) && name.startsWith(baseline));
  const speedups = results.flatMap((result) => {
    const longspan = findBackendResult(result, LONGSPAN_NAME);
    if (longspan && !isValidResult(longspan))
      return { value: 0, note: `${result.name}: ${LONGSPAN_NAME} ${longspan.status}` };
    return getBaselines(result).flatMap((baselineResult) => {
      const value = ratio(baselineResult.metrics[metric], longspan?.metrics[metric]);
      const note = `${result.name}${isValidResult(baselineResult) ? "" : `; ${baselineResult.name} ${baselineResult.status}`}`;
      return value === undefined ? [] : { value, note };
    });
  });
  const worst = speedups.toSorted((a, b) => a.value - b.value).at(0);
  const unfinished = results.flatMap((result) =>
    getBaselines(result)
      .filter(
        ({ metrics, status }) => !(metric in metrics) && (status === "timed out" || status === "failed"),
      )
      .map(({ name, status }) => `${name} ${status} on ${result.name}`),
  );
  const source = worst ? [results.length > 1 ? `worst of ${results.length}: ${worst.note}` : worst.note] : [];
  return { value: worst?.value, bound: "at least", unit: "×", note: [...source, ...unfinished].join("; ") };
}

/** A line for each backend: `metric` against the parameter `x`. */
export function getPlotPoints(results: readonly CaseResult[], x: string, metric: string): LinePlot["points"] {
  return results.flatMap(({ parameters, contenders }) =>
    contenders
      .filter(({ metrics }) => metric in metrics)
      .map(({ name, metrics }) => ({ x: Number(parameters[x]), y: metrics[metric], line: name })),
  );
}
