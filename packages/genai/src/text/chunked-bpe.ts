// The library merges a word in one priority queue, at 750 bytes for each character. A run of spaces is one word, and
// so is an entire text for a tokenizer with no pre-tokenizer.
import type { BPE } from "@huggingface/tokenizers";

const CHUNK_LENGTH = 256;
const MAX_CACHED_CHUNKS = 1024;

/**
 * Makes `model` merge long words a chunk at a time, with the same result. If A and B are the tokens of two texts, and
 * the last of A and the first of B stay as they are when merged alone, then the joined text has the tokens A + B.
 * Where they do not, more of A is merged again.
 */
export function enableChunkedMerging(model: BPE): void {
  const mergeWord = model.bpe.bind(model);
  const cache = new Map<string, string[]>(); // Runs of one character are the longest prompts, and their chunks repeat.
  const merge = (chunk: string): string[] => {
    if (cache.size >= MAX_CACHED_CHUNKS) cache.clear();
    const tokens = cache.get(chunk) ?? mergeWord(chunk);
    cache.set(chunk, tokens);
    return tokens;
  };

  model.bpe = (word) => {
    if (word.length < CHUNK_LENGTH || model.end_of_word_suffix) return mergeWord(word);
    const tokens: string[] = [];
    let finalCount = 0; // Nothing merges with a character that is not in the vocabulary.
    let chunk = "";
    const appendChunk = (): void => {
      for (let overlap = 2; chunk !== ""; overlap *= 2) {
        chunk = tokens.splice(Math.max(tokens.length - overlap, finalCount)).join("") + chunk;
        const merged = merge(chunk);
        const last = tokens[tokens.length - 1];
        const pair = tokens.length > finalCount ? merge(last + merged[0]) : undefined;
        if (pair && (pair.length !== 2 || pair[0] !== last)) continue;
        for (const token of merged) tokens.push(token);
        chunk = "";
      }
    };
    for (const character of word) {
      if (model.tokens_to_ids.has(character)) {
        chunk += character;
        if (chunk.length >= CHUNK_LENGTH) appendChunk();
      } else if (merge(character).length > 0) {
        appendChunk();
        finalCount = tokens.push(character); // The model turns it into bytes or the unknown token.
      }
    }
    appendChunk();
    return tokens;
  };
}
