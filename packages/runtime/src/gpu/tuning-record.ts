import { KERNEL_VERSION, type KernelConfig } from "@longspan/kernels-webgpu";

/** Keeps one small text for each adapter, under a key that may hold any character. */
export interface TuningStore {
  read(key: string): Promise<string | undefined>;
  write(key: string, text: string): Promise<void>;
}

export type OptionalFeature = "subgroups" | "subgroupMatrix";

/** What has been measured on one adapter. */
export interface TuningRecord {
  /** The features that passed the self-check. */
  readonly verified: readonly OptionalFeature[];
  /** The fastest configuration of each problem that was timed. */
  readonly byShape: Readonly<Record<string, KernelConfig>>;
}

const FORMAT_VERSION = 1;
const EMPTY_RECORD: TuningRecord = { verified: [], byShape: {} };

/** One adapter's record in a store. */
export class TuningRecordFile {
  /** Changes with the adapter, its driver, the device's features and limits, and the kernels. */
  readonly key: string;
  #updates: Promise<unknown> = Promise.resolve();

  constructor(
    readonly store: TuningStore | undefined,
    { vendor, architecture, device, description }: GPUAdapterInfo,
    capabilities: object,
  ) {
    const userAgent = globalThis.navigator?.userAgent;
    this.key = JSON.stringify([
      KERNEL_VERSION,
      vendor,
      architecture,
      device,
      description,
      userAgent,
      capabilities,
    ]);
  }

  /** A record that is missing, unreadable, damaged or stale counts as empty. */
  async read(): Promise<TuningRecord> {
    try {
      const { version, key, verified, byShape } = JSON.parse((await this.store?.read(this.key)) ?? "");
      const isValid =
        version === FORMAT_VERSION &&
        key === this.key &&
        Array.isArray(verified) &&
        (await areCandidates(Object.values(byShape)));
      return isValid ? { verified, byShape } : EMPTY_RECORD;
    } catch {
      return EMPTY_RECORD;
    }
  }

  /** Adds to what the store holds now, which may include another model's results. */
  update({ verified = [], byShape }: Partial<TuningRecord>): Promise<void> {
    const write = async (): Promise<void> => {
      const current = await this.read();
      const record = {
        version: FORMAT_VERSION,
        key: this.key,
        verified: [...new Set([...current.verified, ...verified])],
        byShape: { ...current.byShape, ...byShape },
      };
      await this.store?.write(this.key, JSON.stringify(record));
    };
    const update = this.#updates.then(write, write);
    this.#updates = update;
    return update;
  }
}

/** The list of candidates is fetched only where something has been tuned. */
async function areCandidates(configs: readonly unknown[]): Promise<boolean> {
  return configs.length === 0 || configs.every((await import("./tuning-validation.js")).isCandidate);
}

/** The Cache API, which pages and workers both have. Undefined elsewhere. */
export function createBrowserTuningStore(): TuningStore | undefined {
  if (!("caches" in globalThis)) return undefined;
  const openCache = (): Promise<Cache> => caches.open("longspan-tuning");
  const getUrl = (key: string): string => `https://longspan.invalid/tuning?${encodeURIComponent(key)}`;
  return {
    read: async (key) => (await (await openCache()).match(getUrl(key)))?.text(),
    write: async (key, text) => (await openCache()).put(getUrl(key), new Response(text)),
  };
}
