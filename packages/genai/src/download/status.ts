import { LoadError } from "../load-error.js";

/** The status of a response, with the reason that the hub gives in `X-Error-Message`. */
export function describeStatus({ status, headers }: Response): string {
  const message = headers.get("x-error-message");
  return message ? `status ${status} (${message})` : `status ${status}`;
}

/** The error for a status that no retry will change. */
export function createStatusError(url: string, response: Response): LoadError {
  return new LoadError(response.status === 404 ? "file-not-found" : "download-failed", {
    problem: `${url} responded with ${describeStatus(response)}.`,
  });
}

/**
 * The delay that a response requests, in seconds. `Retry-After` holds seconds or a date. `RateLimit` lists quotas as
 * `"name";r=REMAINING;t=SECONDS_TO_RESET`, and every exhausted one must reset.
 */
export function parseRetrySeconds({ headers }: Response): number | undefined {
  const retryAfter = headers.get("retry-after") ?? "";
  const resets = (headers.get("ratelimit") ?? "")
    .split(",")
    .filter((quota) => !/;\s*r=[1-9]/.test(quota))
    .map((quota) => Number(/;\s*t=(\d+)/.exec(quota)?.[1]));
  const delays = [
    /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000,
    ...resets,
  ].filter((seconds) => seconds >= 0);
  return delays.length > 0 ? Math.ceil(Math.max(...delays)) : undefined;
}
