/** Files of at most this size, such as configs and most tokenizers, do not wait for the weights. */
const MAX_UNQUEUED_BYTES = 16 * 2 ** 20;

/** Runs large downloads one at a time. A browser opens six connections to a host, and a seventh request would time out. */
export class DownloadQueue {
  #last: Promise<unknown> = Promise.resolve();

  /** Runs `job`, which transfers `size` bytes. */
  enqueue<T>(size: number | undefined, job: () => Promise<T>): Promise<T> {
    if ((size ?? 0) <= MAX_UNQUEUED_BYTES) return job();
    const result = this.#last.then(job);
    this.#last = result.catch(() => {});
    return result;
  }
}
