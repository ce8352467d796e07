/** Runs jobs one after another, in FIFO order, whether or not the earlier ones fail. */
export class SerialQueue {
  #last: Promise<unknown> = Promise.resolve();
  #jobCount = 0;

  /** Whether every job has ended, so that synchronous work done now is in order. */
  get isIdle(): boolean {
    return this.#jobCount === 0;
  }

  run<T>(job: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(job);
    const onEnd = (): void => {
      this.#jobCount--;
    };
    this.#jobCount++;
    this.#last = result.then(onEnd, onEnd);
    return result;
  }
}
