import type { RepositoryOptions } from "../files/model-folder.js";
import { LoadError } from "../load-error.js";
import { describeStatus, parseRetrySeconds } from "./status.js";

export interface NetworkOptions {
  /** @default globalThis.fetch */
  fetch?: typeof fetch;
  /** `fetch` drops `Authorization` when a redirect leaves the URL's origin. */
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /**
   * How long a connection may be idle before it is retried.
   * @default 30000
   */
  timeoutMs?: number;
  /**
   * The wait before the first retry, doubled for each later one. `Retry-After` and `RateLimit` override it.
   * @default 250
   */
  retryDelayMs?: number;
}

/** What a host adds to its caller's options. */
export interface RequestOptions extends NetworkOptions, Pick<RepositoryOptions, "onNotice"> {
  /** The hub's token, for the origin of the first URL only. A model's requests share it, and it is unset if rejected. */
  credentials?: { token?: string };
  /** The advice in errors, which depends on the platform and the host. */
  hints?: { accessDenied: string; downloadFailed: string };
  /** How many attempts in a row may fail. */
  maxAttempts?: number;
}

/** One try at a request. */
export interface Attempt {
  /** Throws for a failed connection, 401, 403, 408, 429 and 5xx. */
  fetch(url: string, init?: RequestInit & { headers?: Record<string, string> }): Promise<Response>;
  /** The chunks of a body. Each restarts the timeout. */
  readChunks(response: Response): AsyncIterable<Uint8Array>;
  /** Call it on progress beyond all earlier attempts. */
  resetFailureCount(): void;
}

/** A transient failure, after which `withRetries` makes another attempt. */
export class RetryableError extends Error {
  constructor(
    message: string,
    readonly response?: Response,
  ) {
    super(message);
  }
}

/** The hub's rate limits reset every 300 s. A server that requests a far longer delay fails the load at once. */
const MAX_RETRY_SECONDS = 600;
/** Scales the backoff for a 429 that gives no delay, as when CORS hides its headers: 62 s in all by default. */
const RATE_LIMIT_BACKOFF_FACTOR = 8;

/** Calls `job` again, with exponential backoff, while it throws a `RetryableError`. `url` is for messages. */
export async function withRetries<T>(
  url: string,
  options: RequestOptions,
  job: (attempt: Attempt) => Promise<T>,
): Promise<T> {
  const { signal, retryDelayMs = 250, maxAttempts = 6 } = options;
  let failureCount = 0;
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await runAttempt(url, options, (connection) =>
        job({ ...connection, resetFailureCount: () => (failureCount = 0) }),
      );
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof RetryableError)) throw error;
      const { response, message } = error;
      const isRateLimited = response?.status === 429;
      const backoffMs = retryDelayMs * 2 ** failureCount * (isRateLimited ? RATE_LIMIT_BACKOFF_FACTOR : 1);
      const requestedSeconds = response && parseRetrySeconds(response);
      const seconds = requestedSeconds ?? backoffMs / 1000;
      if (++failureCount === maxAttempts || (requestedSeconds ?? 0) > MAX_RETRY_SECONDS) {
        throw new LoadError("download-failed", {
          problem: `Could not download ${url}: ${message}.`,
          hint:
            isRateLimited || requestedSeconds
              ? `The server limits requests. Try again in ${Math.ceil(seconds)} s; the download resumes.`
              : options.hints?.downloadFailed,
        });
      }
      if (isRateLimited || requestedSeconds) {
        const message = `${new URL(url).host} limits requests. Retrying in ${Math.ceil(seconds)} s.`;
        options.onNotice?.({ code: "rate-limited", message });
      }
      await sleep(1000 * seconds, signal);
    }
  }
}

async function runAttempt<T>(
  firstUrl: string,
  options: RequestOptions,
  job: (connection: Omit<Attempt, "resetFailureCount">) => Promise<T>,
): Promise<T> {
  const { fetch = globalThis.fetch, timeoutMs = 30_000, credentials = {} } = options;
  const connection = new AbortController();
  const close = (): void => connection.abort();
  const waitFor = async <Result>(network: Promise<Result>): Promise<Result> => {
    const timer = setTimeout(() => connection.abort(new Error(`no response for ${timeoutMs} ms`)), timeoutMs);
    try {
      return await network;
    } catch (error) {
      throw new RetryableError(getRootMessage(error as Error));
    } finally {
      clearTimeout(timer);
    }
  };

  options.signal?.addEventListener("abort", close);
  try {
    return await job({
      async fetch(url, init) {
        const send = (authorization?: { authorization: string }): Promise<Response> => {
          const headers = { ...options.headers, ...init?.headers, ...authorization };
          return waitFor(fetch(url, { ...init, headers, signal: connection.signal }));
        };
        const hasToken = credentials.token && new URL(url).origin === new URL(firstUrl).origin;
        let response = await send(hasToken ? { authorization: `Bearer ${credentials.token}` } : undefined);
        // The hub rejects an expired token even for a public model.
        const anonymous = hasToken && response.status === 401 && (await send());
        if (anonymous && anonymous.status !== 401) {
          credentials.token = undefined;
          const message = `The hub rejected the access token with ${describeStatus(response)}. Continuing without it.`;
          options.onNotice?.({ code: "token-rejected", message });
          response = anonymous;
        }
        checkStatus(url, response, options);
        return response;
      },
      async *readChunks(response) {
        const reader = response.body?.getReader();
        while (reader) {
          const { value } = await waitFor(reader.read());
          if (!value) return;
          yield value;
        }
      },
    });
  } finally {
    options.signal?.removeEventListener("abort", close);
    close();
  }
}

function checkStatus(url: string, response: Response, { hints }: RequestOptions): void {
  const { status } = response;
  if (status === 401 || status === 403) {
    throw new LoadError("access-denied", {
      problem: `${url} responded with ${describeStatus(response)}.`,
      hint: hints?.accessDenied,
    });
  }
  if (status === 408 || status === 429 || status >= 500)
    throw new RetryableError(describeStatus(response), response);
}

/** Node's `fetch` says only "fetch failed", and nests the reason in `cause`. */
function getRootMessage({ message, cause }: Error): string {
  return (cause instanceof Error && getRootMessage(cause)) || message;
}

/** Ends early on an abort. */
function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const timer = setTimeout(finish, ms);
    signal?.addEventListener("abort", finish);
  });
}
