/** Who wrote a character. Each is one code unit, so that a string can hold one for each code unit of a text. */
export const ORIGIN = { template: "t", input: "i", assistant: "a", tool: "d" } as const;
export type Origin = (typeof ORIGIN)[keyof typeof ORIGIN];

/** A string that records where each of its code units came from, through slicing and concatenation. */
export class TracedText {
  constructor(
    readonly value: string,
    readonly origins: string,
  ) {}

  static from(value: string, origin: string = ORIGIN.template): TracedText {
    return new TracedText(value, origin.repeat(value.length));
  }

  static join(items: readonly TracedText[], separator = TracedText.from("")): TracedText {
    let value = "";
    let origins = "";
    for (const [index, item] of items.entries()) {
      value += index > 0 ? separator.value + item.value : item.value;
      origins += index > 0 ? separator.origins + item.origins : item.origins;
    }
    return new TracedText(value, origins);
  }

  slice(start: number, end?: number): TracedText {
    return new TracedText(this.value.slice(start, end), this.origins.slice(start, end));
  }

  /** If the length changes, the result counts as the template's only if all of this text does. */
  map(transform: (value: string) => string): TracedText {
    const value = transform(this.value);
    if (value.length === this.value.length) return new TracedText(value, this.origins);
    return TracedText.from(value, this.origins.replaceAll(ORIGIN.template, "")[0]);
  }
}
