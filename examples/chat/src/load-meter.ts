import type { LoadProgress } from "@longspan/genai";

/** What the page shows of a load. */
export interface LoadStatus {
  stage: string;
  amount?: { loaded: number; total: number };
  /** From 0 to 1, and never lower than before. Undefined until the size of the weights is known. */
  fraction?: number;
}

/** The part of the bar that downloads fill. The upload to the GPU fills the rest. */
const DOWNLOAD_FRACTION = 0.85;
/** A smaller `.onnx` file is usually a graph whose weights follow in other files. */
const MIN_GRAPH_BYTES = 2 ** 24;

/** Turns the progress of several files, and then of the upload, into one rising bar. */
export class LoadMeter {
  readonly #downloads = new Map<string, { loaded: number; total: number }>();
  #status: LoadStatus = { stage: "Finding the model" };
  #downloadedFraction = 0;
  #hasUploadStarted = false;

  update(progress: LoadProgress): LoadStatus {
    if (progress.stage === "upload") this.#updateUpload(progress);
    else if (!this.#hasUploadStarted) this.#updateDownload(progress);
    return this.#status;
  }

  #updateDownload({ file, loaded, total }: LoadProgress & { stage: "download" }): void {
    // Configs, the tokenizer and a graph can be complete before the weights are found, so they do not count.
    const isMetadata =
      /\.(json|jinja)$/.test(file) || (file.endsWith(".onnx") && (total ?? Infinity) < MIN_GRAPH_BYTES);
    this.#status = { ...this.#status, stage: "Downloading" };
    if (isMetadata) return;
    const amount = { loaded: 0, total: 0 };
    for (const download of this.#downloads.set(file, { loaded, total: total ?? loaded }).values()) {
      amount.loaded += download.loaded;
      amount.total += download.total;
    }
    this.#status.amount = amount;
    if (!total) return;
    // A download that starts again, or a file that is found late, pauses the bar.
    const fraction = (DOWNLOAD_FRACTION * amount.loaded) / amount.total;
    this.#downloadedFraction = this.#status.fraction = Math.max(this.#downloadedFraction, fraction);
  }

  #updateUpload({ loaded, total }: LoadProgress & { stage: "upload" }): void {
    this.#hasUploadStarted = true;
    const fraction = this.#downloadedFraction + (1 - this.#downloadedFraction) * (loaded / total);
    this.#status =
      loaded < total
        ? { stage: "Copying to the GPU", amount: { loaded, total }, fraction }
        : { stage: "Compiling shaders", fraction: 1 };
  }
}
