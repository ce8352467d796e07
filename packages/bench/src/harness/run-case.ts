import type { CaseAddress } from "./child.js";
import { ChildPool } from "./child-pool.js";
import { type Child, type ChildOptions, TimeoutError } from "./child-process.js";
import type { Aggregation, BackendResult, CaseResult } from "./results.js";
import { median } from "./statistics.js";
import type { Case, Output } from "./suite.js";

export interface RunOptions extends ChildOptions {
  /** Overrides each case's number of rounds. */
  rounds?: number;
  aggregation?: Aggregation;
  /** Only the backends of these names. */
  contenders?: string[];
  /** Also collects each backend's time per kernel. */
  profile?: boolean;
  /** `false` leaves outputs unchecked. */
  check?: boolean;
  /** No call to a backend or the oracle lasts past this time, in `Date.now()`'s milliseconds. */
  deadline?: number;
}

/** For untimed work: downloads, model building and the oracle. */
const UNTIMED_WORK_TIMEOUT_MS = 30 * 60_000;

/** The pool's name for the process that prepares and checks. No backend has it. */
const ORACLE = "";

function limitTimeout(timeoutMs: number, { deadline = Number.POSITIVE_INFINITY }: RunOptions): number {
  return Math.max(1, Math.round(Math.min(timeoutMs, deadline - Date.now())));
}

/** One backend's process and its results so far. */
class BackendProcess {
  readonly result: BackendResult;
  output?: Output;
  #child?: Child;

  constructor(
    name: string,
    private readonly address: CaseAddress,
    private readonly timeoutMs: number,
    private readonly options: RunOptions,
    private readonly pool: ChildPool,
  ) {
    this.result = { name, status: "unchecked", metrics: {}, rounds: [], series: {} };
    const timedOutCase = pool.timedOutCases.get(name);
    if (timedOutCase) Object.assign(this.result, { status: "timed out", detail: `in ${timedOutCase}` });
  }

  get #callTimeoutMs(): number {
    return limitTimeout(this.timeoutMs, this.options);
  }

  async run(round: number): Promise<void> {
    await this.attempt(async () => {
      if (!this.#child) {
        this.#child = this.pool.getChild(this.result.name);
        const openTimeoutMs = limitTimeout(Math.max(this.timeoutMs, 60_000), this.options);
        await this.#child.call(openTimeoutMs, "open", this.address, this.result.name);
      }
      const { metrics, series = {}, note } = await this.#child.call(this.#callTimeoutMs, "run", round);
      if (round === 0) return;
      this.result.rounds.push(metrics);
      Object.assign(this.result, { series, note });
    });
  }

  async collect(): Promise<void> {
    await this.attempt(async () => {
      this.output = await this.#child?.call(this.#callTimeoutMs, "output");
      if (this.options.profile) this.result.profile = await this.#child?.call(this.#callTimeoutMs, "profile");
    });
    const aggregate = this.options.aggregation === "min" ? (values: number[]) => Math.min(...values) : median;
    const { rounds, metrics } = this.result;
    for (const metric of new Set(rounds.flatMap(Object.keys))) {
      metrics[metric] = aggregate(rounds.flatMap((round) => round[metric] ?? []));
    }
  }

  async stop(): Promise<void> {
    await this.pool.stopChild(this.result.name);
    this.#child = undefined;
  }

  /** After the first error, the backend is skipped for the rest of the case. */
  async attempt(work: () => Promise<unknown>): Promise<void> {
    if (this.result.status !== "unchecked") return;
    try {
      await work();
    } catch (error) {
      this.result.status = error instanceof TimeoutError ? "timed out" : "failed";
      this.result.detail = (error as Error).message;
      if (error instanceof TimeoutError) this.pool.timedOutCases.set(this.result.name, this.address.caseName);
      await this.stop();
    }
  }
}

/** Runs the backends interleaved, round by round, then checks their outputs. */
export async function runCase(
  benchmarkCase: Case,
  address: CaseAddress,
  options: RunOptions,
  pool = new ChildPool(options),
): Promise<CaseResult> {
  const isGrouped = benchmarkCase.processGroup !== undefined;
  await pool.enterGroup(benchmarkCase.processGroup);
  const backends = Object.keys(benchmarkCase.backends)
    .filter((name) => options.contenders?.includes(name) ?? true)
    .map((name) => new BackendProcess(name, address, benchmarkCase.timeoutMs ?? 120_000, options, pool));
  const rounds = options.rounds ?? benchmarkCase.rounds ?? (address.settings.mode === "quick" ? 3 : 5);

  if (benchmarkCase.prepare && backends.length > 0) {
    const prepared = pool
      .getChild(ORACLE)
      .call(limitTimeout(UNTIMED_WORK_TIMEOUT_MS, options), "prepare", address);
    prepared.catch(() => {}); // Each backend reports it, unless all have already failed.
    for (const backend of backends) await backend.attempt(() => prepared);
    await prepared.catch(() => pool.stopChild(ORACLE));
    if (!isGrouped) await pool.stopChild(ORACLE);
  }
  for (let round = benchmarkCase.warmUp === "skip" ? 1 : 0; round <= rounds; round++) {
    // The order alternates, so that timing drift biases no backend.
    for (const backend of round % 2 === 0 ? backends : backends.toReversed()) {
      await backend.run(round);
      if (round < rounds && benchmarkCase.process === "per-round") await backend.stop();
    }
  }
  for (const backend of backends) {
    await backend.collect();
    if (!isGrouped) await backend.stop();
  }
  if (benchmarkCase.oracle && options.check !== false) await checkOutputs(backends, address, options, pool);
  if (!isGrouped) await pool.stopAll();
  const contenders = backends.map(({ result }) => result);
  return { name: benchmarkCase.name, parameters: benchmarkCase.parameters ?? {}, contenders };
}

async function checkOutputs(
  backends: BackendProcess[],
  address: CaseAddress,
  options: RunOptions,
  pool: ChildPool,
): Promise<void> {
  for (const { output, result } of backends) {
    if (!output || result.status !== "unchecked") continue;
    try {
      result.detail = await pool
        .getChild(ORACLE)
        .call(limitTimeout(UNTIMED_WORK_TIMEOUT_MS, options), "check", address, output);
      result.status = result.detail ? "wrong" : "ok";
    } catch (error) {
      if (!(error instanceof TimeoutError)) result.status = "failed";
      result.detail = `the oracle failed: ${(error as Error).message}`;
      await pool.stopChild(ORACLE);
    }
  }
}
