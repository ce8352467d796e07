export const MAX_QUEUE_DEPTH = 64;
/** The device runs one batch while the host records the next. */
const MIN_QUEUE_DEPTH = 2;
/** Margin over the batches that complete in one wait. Below 1.5, so that one batch per wait keeps the minimum depth. */
const WAIT_MARGIN = 1.4;
/** Queued prefill covers the planning of a prompt's last chunk and first step, and delays an abort by no more than this. */
const QUEUED_PREFILL_MS = 50;

/** What the running requests are doing: all decode, all prefill, or some of each. */
export type Phase = "decode" | "prefill" | "mixed";

/** The completions of one phase since its depth was last set. */
interface Measurement {
  readonly phase: Phase;
  batchCount: number;
  elapsedMs: number;
  longestWaitMs: number;
}

/**
 * Chooses how many batches to keep in flight, by Little's law: one more than complete during the host's longest wait.
 * Where completions are reported at once, that is 2. Firefox reports them every 100 ms, and needs 100 ms of batches.
 * Time in which the host is busy is no wait, since a longer queue would not shorten it.
 */
export class QueueDepthController {
  readonly #getTime: () => number;
  readonly #depths = { decode: MIN_QUEUE_DEPTH, prefill: MIN_QUEUE_DEPTH, mixed: MIN_QUEUE_DEPTH };
  #measurement: Measurement | undefined;
  /** The last completion, or the submission that ended an empty queue. */
  #intervalStart = 0;
  #waitStart = 0;

  constructor(getTime: () => number = () => performance.now()) {
    this.#getTime = getTime;
  }

  getDepth(phase: Phase): number {
    return this.#depths[phase];
  }

  /** Call it after a batch is submitted. `inFlightCount` includes that batch. */
  recordSubmission(inFlightCount: number): void {
    this.#waitStart = this.#getTime();
    if (inFlightCount === 1) this.#intervalStart = this.#waitStart;
  }

  /** `phase` is that in which the batch was submitted. */
  recordCompletion(phase: Phase): void {
    const now = this.#getTime();
    // Batches of different phases differ in length, so a measurement covers only one.
    if (this.#measurement?.phase !== phase) {
      this.#measurement = { phase, batchCount: 0, elapsedMs: 0, longestWaitMs: 0 };
    }
    const measurement = this.#measurement;
    measurement.batchCount++;
    measurement.elapsedMs += now - this.#intervalStart;
    measurement.longestWaitMs = Math.max(measurement.longestWaitMs, now - this.#waitStart);
    this.#intervalStart = now;
    this.#waitStart = now;
    // As many batches as the queue holds include at least one full wait.
    if (measurement.batchCount < this.#depths[phase] || measurement.elapsedMs === 0) return;
    this.#updateDepth(measurement);
    this.#measurement = undefined;
  }

  #updateDepth({ phase, batchCount, elapsedMs, longestWaitMs }: Measurement): void {
    const coveredMs = Math.max(WAIT_MARGIN * longestWaitMs, phase === "prefill" ? QUEUED_PREFILL_MS : 0);
    const required = 1 + Math.round((coveredMs * batchCount) / elapsedMs);
    const depth = this.#depths[phase];
    // It changes by a bounded factor, so that one stall does not fill the queue.
    const bounded = Math.min(Math.max(required, Math.floor(0.75 * depth)), 2 * depth);
    this.#depths[phase] = Math.min(Math.max(bounded, MIN_QUEUE_DEPTH), MAX_QUEUE_DEPTH);
  }
}
