/** Far below the 2 s after which Windows resets a GPU, and short enough for the desktop to stay responsive. */
const TARGET_SUBMISSION_MS = 100;
/** 50 GFLOP/s, which even a weak integrated GPU exceeds. The first measurement replaces it. */
const INITIAL_FLOPS_PER_MS = 5e7;
/** The weight of a measurement falls by a factor of e with each such span of later GPU time. */
const DECAY_MS = 500;

/** One kind of work has one speed: decode is limited by bandwidth, and prefill by arithmetic. */
export type WorkKind = "decode" | "prefill";

export interface WorkEstimate {
  readonly kind: WorkKind;
  readonly flops: number;
}

/**
 * Divides dispatches over submissions of about 100 ms each, from the measured speed of earlier work. The dispatches
 * and their order stay the same, so no result depends on timing.
 */
export class SubmissionSplitter {
  readonly #getTime: () => number;
  /** Exponentially decayed sums. Completions that are reported together leave their ratio right. */
  readonly #totals = { decode: { flops: 0, ms: 0 }, prefill: { flops: 0, ms: 0 } };
  #lastCompletionTime = Number.NEGATIVE_INFINITY;

  constructor(getTime: () => number = () => performance.now()) {
    this.#getTime = getTime;
  }

  /** Lists of about equal length, and at least one. The layers of a model are alike, so they cost about the same. */
  split<T>(dispatches: readonly T[], { kind, flops }: WorkEstimate): (readonly T[])[] {
    const totals = this.#totals[kind];
    const flopsPerMs = totals.ms > 0 ? totals.flops / totals.ms : INITIAL_FLOPS_PER_MS;
    const count = Math.min(dispatches.length, Math.ceil(flops / flopsPerMs / TARGET_SUBMISSION_MS));
    if (!(count > 1)) return [dispatches];
    const getStart = (index: number): number => Math.floor((index * dispatches.length) / count);
    return Array.from({ length: count }, (_, index) =>
      dispatches.slice(getStart(index), getStart(index + 1)),
    );
  }

  /** Call it before submitting `work`, and the function that it returns once the device has completed that. */
  startMeasurement({ kind, flops }: WorkEstimate): () => void {
    const submitTime = this.#getTime();
    return () => {
      const now = this.#getTime();
      // The device starts on it once it is submitted and the work before it is done.
      const ms = now - Math.max(submitTime, this.#lastCompletionTime);
      this.#lastCompletionTime = now;
      const totals = this.#totals[kind];
      const decay = Math.exp(-ms / DECAY_MS);
      totals.flops = decay * totals.flops + flops;
      totals.ms = decay * totals.ms + ms;
    };
  }
}
