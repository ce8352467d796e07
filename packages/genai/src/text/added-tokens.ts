/** An entry of `added_tokens` in `tokenizer.json`. Its text is matched before the model sees it. */
export interface AddedToken {
  id: number;
  content: string;
  special?: boolean;
  /** Whether it is matched after normalization. By default, all but special tokens are. */
  normalized?: boolean;
  single_word?: boolean;
  lstrip?: boolean;
  rstrip?: boolean;
}

/** Text between added tokens. */
export interface TextSegment {
  start: number;
  text: string;
}

export interface TokenMatch {
  token: AddedToken;
  end: number;
}

/** Whether the token's text at `start` to `end` counts as the token. */
export type MatchFilter = (token: AddedToken, start: number, end: number) => boolean;

const WORD_CHARACTER = String.raw`[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}]`;
const ENDS_IN_WORD = new RegExp(`${WORD_CHARACTER}$`, "u");
const STARTS_WITH_WORD = new RegExp(`^${WORD_CHARACTER}`, "u");
const WHITESPACE = /^\p{White_Space}/u;

/** Splits text at added tokens. Unlike the library's splitter, it lets the caller reject a match by its position. */
export class TokenSplitter {
  readonly #tokens = new Map<string, AddedToken>();
  readonly #pattern: RegExp;

  constructor(tokens: readonly AddedToken[], normalize = (text: string): string => text) {
    for (const token of tokens) {
      const text = normalize(token.content);
      if (text !== "" && !this.#tokens.has(text)) this.#tokens.set(text, token);
    }
    // In descending order, a token comes before its prefixes.
    const alternatives = [...this.#tokens.keys()].sort().reverse();
    const escaped = alternatives.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    this.#pattern = new RegExp(escaped.join("|") || "(?!)", "g");
  }

  split(text: string, accepts?: MatchFilter): (TextSegment | TokenMatch)[] {
    const segments: (TextSegment | TokenMatch)[] = [];
    let offset = 0;
    const addText = (end: number): void => {
      if (offset < end) segments.push({ start: offset, text: text.slice(offset, end) });
    };
    this.#pattern.lastIndex = 0;
    for (let match = this.#pattern.exec(text); match; match = this.#pattern.exec(text)) {
      const token = this.#tokens.get(match[0]) as AddedToken;
      let start = match.index;
      const end = start + match[0].length;
      if (accepts && !accepts(token, start, end)) {
        this.#pattern.lastIndex = start + 1;
        continue;
      }
      const [before, after] = [text.slice(Math.max(start - 2, 0), start), text.slice(end, end + 2)];
      if (token.single_word && (ENDS_IN_WORD.test(before) || STARTS_WITH_WORD.test(after))) continue;
      while (token.lstrip && start > offset && WHITESPACE.test(text[start - 1])) start--;
      addText(start);
      segments.push({ token, end });
      offset = token.rstrip ? Math.max(offset, end) : end;
      while (token.rstrip && WHITESPACE.test(text.charAt(offset))) offset++;
    }
    addText(text.length);
    return segments;
  }
}
