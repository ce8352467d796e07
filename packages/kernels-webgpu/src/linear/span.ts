import type { ShaderModule } from "../core/shader-module.js";
import { unroll } from "../core/unroll.js";
import { getValuesPerChunk, getValuesPerWord, type WeightFormat } from "./format.js";

// A span is a range of columns of one weight row, within one block. Loading and decoding are separate, so that a kernel
// can prefetch it.

/** The columns of a span: as near to `requested` as whole words, one block and one 16-byte load allow. */
export function getSpanColumns(format: WeightFormat, requested: number): number {
  const max = format.kind === "dense" ? 8 : Math.min(32, getValuesPerChunk(format), format.blockSize);
  return Math.max(8, getValuesPerWord(format), Math.min(requested, max));
}

/** Defines `Span`, `load_span(row, column)`, `decode_span_block(span, column)` and `decode_span(span, block, offset)`. */
export function createSpanDecoder(format: WeightFormat, columns: number): ShaderModule<never> {
  const perWord = getValuesPerWord(format);
  const wordCount = columns / perWord;
  const isDense = format.kind === "dense";
  const loadWord = (i: number): string =>
    wordCount < 4 ? `data[address][first % 4u + ${i}u]` : `chunk${Math.floor(i / 4)}[${i % 4}]`;
  const decodeColumn = (i: number): string =>
    `levels(vec4u(span.words[(offset + ${i}u) / ${perWord}u]), (offset + ${i}u) % ${perWord}u${isDense ? "" : ", block.zeros"}).x`;
  return {
    source: /* wgsl */ `
      const SPAN = ${columns}u;
      ${isDense ? "struct Block { scales: vec4f }" : ""}
      struct Span { words: array<u32, ${wordCount}>, scale_word: u32, zero_word: u32 }
      fn load_span(row: u32, column: u32) -> Span {
        let first = column / ${perWord}u;
        let address = row * (u.row_words.x / 4u) + first / 4u;
        ${unroll(Math.floor(wordCount / 4), (i) => `let chunk${i} = data[address + ${i}u];`)}
        ${isDense ? "" : "let block = load_block_words(vec4u(row), column);"}
        return Span(array(${unroll(wordCount, loadWord, ", ")}), ${isDense ? "0u, 0u" : "block.scales.x, block.zeros.x"});
      }
      fn decode_span_block(span: Span, column: u32) -> Block {
        return ${isDense ? "Block(vec4f(1.0))" : "decode_block(BlockWords(vec4u(span.scale_word), vec4u(span.zero_word)), column)"};
      }
      // Four weights from a constant offset on, before their scale.
      fn decode_span(span: Span, block: Block, offset: u32) -> vec4f {
        return vec4f(${unroll(4, decodeColumn, ", ")});
      }`,
  };
}
