import type { LoadProgress } from "@longspan/genai";
import { formatBytes } from "@longspan/ir";
import { stripControlCharacters } from "./output.js";

const BAR_WIDTH = 24;
const REDRAW_MS = 100;
/** Smaller files, such as configs and tokenizers, get no progress bar. */
const MIN_BYTES = 4 * 2 ** 20;
const CLEAR_LINE = "\r\x1b[K";

type Terminal = Pick<NodeJS.WriteStream, "write"> & { isTTY?: boolean; columns?: number };

/** One line that is redrawn on a terminal. A log gets a line for each tenth of a download instead. */
export class ProgressBar {
  #drawnAt = Number.NEGATIVE_INFINITY;
  readonly #loggedTenths = new Map<string, number>();

  constructor(private readonly stream: Terminal = process.stderr) {}

  update(progress: LoadProgress): void {
    const { loaded, total = Number.POSITIVE_INFINITY } = progress;
    if (total < MIN_BYTES) return;
    const label =
      progress.stage === "download"
        ? `Downloading ${stripControlCharacters(progress.file)}`
        : "Loading weights";
    if (this.stream.isTTY) {
      if (performance.now() - this.#drawnAt < REDRAW_MS) return;
      this.#drawnAt = performance.now();
      this.stream.write(
        CLEAR_LINE + formatProgressLine(label, loaded, total).slice(0, (this.stream.columns || 80) - 1),
      );
    } else if (progress.stage === "download") {
      const tenths = Math.floor((10 * loaded) / total);
      if (this.#loggedTenths.get(label) !== tenths)
        this.stream.write(`${formatProgressLine(label, loaded, total)}\n`);
      this.#loggedTenths.set(label, tenths);
    }
  }

  clear(): void {
    if (Number.isFinite(this.#drawnAt)) this.stream.write(CLEAR_LINE);
  }
}

function formatProgressLine(label: string, loaded: number, total: number): string {
  if (!Number.isFinite(total)) return `${formatBytes(loaded)}  ${label}`;
  const bar = "█".repeat(Math.floor((BAR_WIDTH * loaded) / total)).padEnd(BAR_WIDTH, "░");
  const percent = `${Math.floor((100 * loaded) / total)}%`.padStart(4);
  return `${bar} ${percent} of ${formatBytes(total)}  ${label}`;
}
