import type { TokenizerLike } from "./tokenizer-like.js";

/** What an unfinished character decodes to. */
const REPLACEMENT = "\uFFFD";
/** The ids that the next one's text depends on: up to three bytes of a character, and one for the spacing. */
const CONTEXT_ID_COUNT = 4;

/** Decodes ids one at a time. The deltas never split a character, and join to what the ids add to the decoding. */
export class StreamingDecoder {
  readonly #decode: (ids: readonly number[]) => string;
  #window: number[] = [];
  #emittedLength = 0;
  /** The preceding ids end in U+FFFD, which is part of the output only if new ids make a character of it. */
  #isReplacementPending: boolean;

  constructor(decode: (ids: readonly number[]) => string, precedingIds: readonly number[] = []) {
    this.#decode = decode;
    for (let index = precedingIds.length - 1; index >= 0 && this.#window.length < CONTEXT_ID_COUNT; index--) {
      if (!this.isSkipped(precedingIds[index])) this.#window.unshift(precedingIds[index]);
    }
    const text = decode(this.#window);
    this.#isReplacementPending = text.endsWith(REPLACEMENT);
    this.#emittedLength = text.length - Number(this.#isReplacementPending);
  }

  /** Whether the id never has text. It is doubled because a lone space may be stripped. */
  isSkipped(id: number): boolean {
    return this.#decode([id, id]) === "";
  }

  push(id: number): string {
    if (this.isSkipped(id)) return "";
    this.#window.push(id);
    const text = this.#decode(this.#window);
    const bufferedLength = Number(text.endsWith(REPLACEMENT));
    const delta = this.#emitDelta(text.slice(this.#emittedLength, text.length - bufferedLength));
    if (this.#window.length >= 2 * CONTEXT_ID_COUNT) {
      this.#window = this.#window.slice(-CONTEXT_ID_COUNT);
      this.#emittedLength = this.#decode(this.#window).length - bufferedLength;
    }
    return delta;
  }

  /** Returns the buffered text, at the end of the stream. */
  flush(): string {
    return this.#emitDelta(this.#decode(this.#window).slice(this.#emittedLength));
  }

  #emitDelta(delta: string): string {
    if (delta === "") return delta;
    this.#emittedLength += delta.length;
    const repeatsPreceding = this.#isReplacementPending && delta.startsWith(REPLACEMENT);
    this.#isReplacementPending = false;
    return delta.slice(Number(repeatsPreceding));
  }
}

/** Passes text on up to the first stop string, and buffers any suffix that may be the start of one. */
export class StopFilter {
  isStopped = false;
  readonly #stops: readonly string[];
  #bufferedText = "";
  /** For each code unit of `#bufferedText`, whether it is passed on. */
  #isVisible: boolean[] = [];

  constructor(stops: readonly string[]) {
    this.#stops = stops;
  }

  /** Stop strings match `hiddenText`, which follows `delta`, but it is never passed on. */
  push(delta: string, hiddenText = ""): string {
    if (this.isStopped) return "";
    const visibleEnd = this.#bufferedText.length + delta.length;
    const text = this.#bufferedText + delta + hiddenText;
    while (this.#isVisible.length < text.length) this.#isVisible.push(this.#isVisible.length < visibleEnd);
    const matches = this.#stops.map((stop) => text.indexOf(stop)).filter((start) => start >= 0);
    this.isStopped = matches.length > 0;
    const end = this.isStopped ? matches.reduce((a, b) => Math.min(a, b)) : this.#findPartialStopStart(text);
    this.#bufferedText = this.isStopped ? "" : text.slice(end);
    return selectVisible(text.slice(0, end), this.#isVisible.splice(0, end));
  }

  /** Returns the buffered text, at the end of the stream. */
  flush(): string {
    return selectVisible(this.#bufferedText, this.#isVisible);
  }

  #findPartialStopStart(text: string): number {
    for (let start = 0; start < text.length; start++) {
      const tail = text.slice(start);
      if (this.#stops.some((stop) => stop.startsWith(tail))) return start;
    }
    return text.length;
  }
}

function selectVisible(text: string, isVisible: readonly boolean[]): string {
  return text
    .split("")
    .filter((_, index) => isVisible[index])
    .join("");
}

export interface TextStreamOptions {
  /** The ids that the text continues. */
  precedingIds: readonly number[];
  stop: readonly string[];
  keepSpecialTokens?: boolean;
}

/** Turns generated ids into text, up to the first stop string. Without a tokenizer, all text is empty. */
export class TextStream {
  readonly #tokenizer: TokenizerLike | undefined;
  readonly #stops: readonly string[];
  readonly #decoder: StreamingDecoder;
  /** Sees the skipped special tokens that a stop string contains. */
  readonly #specialFilter: StopFilter;
  readonly #visibleFilter: StopFilter;

  constructor(
    tokenizer: TokenizerLike | undefined,
    { precedingIds, stop, keepSpecialTokens }: TextStreamOptions,
  ) {
    this.#tokenizer = tokenizer;
    this.#stops = [...stop];
    this.#decoder = new StreamingDecoder(
      (ids) => tokenizer?.decode(ids, { skipSpecialTokens: !keepSpecialTokens }) ?? "",
      precedingIds,
    );
    this.#specialFilter = new StopFilter(this.#stops);
    this.#visibleFilter = new StopFilter(this.#stops);
  }

  get isStopped(): boolean {
    return this.#specialFilter.isStopped || this.#visibleFilter.isStopped;
  }

  /** The text that this id completes. */
  push(id: number): string {
    const text = this.#specialFilter.push(this.#decoder.push(id), this.#getSkippedStopText(id));
    return this.#visibleFilter.push(text);
  }

  /** Returns the buffered text, at the end of the stream. Call it once. */
  flush(): string {
    const text = this.#specialFilter.push(this.#decoder.flush()) + this.#specialFilter.flush();
    return this.#visibleFilter.push(text) + this.#visibleFilter.flush();
  }

  #getSkippedStopText(id: number): string {
    if (this.#stops.length === 0 || !this.#decoder.isSkipped(id)) return "";
    const text = this.#tokenizer?.decode([id], { skipSpecialTokens: false }) ?? "";
    return this.#stops.some((stop) => stop.includes(text)) ? text : "";
  }
}
