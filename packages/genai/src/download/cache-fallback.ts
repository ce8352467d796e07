import { LoadError } from "../load-error.js";
import type { RequestOptions } from "./request.js";

/** The timeout after which the cached model loads without the server. huggingface_hub's default. */
const TIMEOUT_MS = 10_000;

/**
 * Makes the requests that a cached model can do without, such as those for optional files. Each gets one attempt, and
 * after the first failure no other is made.
 */
export class CacheFallback {
  /** Why the cache is used without the server. */
  error: LoadError | undefined;

  constructor(
    private readonly modelName: string,
    private readonly network: RequestOptions,
  ) {}

  /** The result of `request`, or undefined if the server has failed. */
  async tryRequest<T>(request: (network: RequestOptions) => Promise<T>): Promise<T | undefined> {
    if (this.error) return undefined;
    const timeoutMs = Math.min(TIMEOUT_MS, this.network.timeoutMs ?? Infinity);
    try {
      return await request({ ...this.network, timeoutMs, maxAttempts: 1 });
    } catch (error) {
      if (!(error instanceof LoadError)) throw error;
      this.error ??= error;
      this.notify();
      return undefined;
    }
  }

  notify(): void {
    const message = `Using the cached copy of ${this.modelName}. ${this.error?.problem}`;
    this.network.onNotice?.({ code: "using-cache", message });
  }
}
