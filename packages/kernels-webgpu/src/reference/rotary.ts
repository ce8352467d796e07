import type { RotaryEmbeddingOptions } from "../attention/rotary-embedding.js";
import { ROTARY_EMBEDDING_OPTIONS } from "../attention/rotary-embedding.js";
import type { Rotation } from "../attention/rotation.js";
import { checkOperandNames, checkOptionNames } from "../core/arguments.js";

export interface RotaryInputs {
  readonly x: ArrayLike<number>;
  readonly cos: ArrayLike<number>;
  readonly sin: ArrayLike<number>;
  readonly positionIds?: ArrayLike<number>;
}

export function rotateHead(
  head: Float64Array,
  { channels, positions, interleaved, offset = 0 }: Rotation,
  tables: { readonly cos?: ArrayLike<number>; readonly sin?: ArrayLike<number> },
  position: number,
): Float64Array {
  const { cos = [], sin = [] } = tables;
  const half = channels / 2;
  const row = Math.min(Math.max(position, 0), positions - 1) * half;
  const rotated = head.slice();
  for (let i = 0; i < half; i++) {
    const a = offset + (interleaved ? 2 * i : i);
    const b = a + (interleaved ? 1 : half);
    rotated[a] = head[a] * cos[row + i] - head[b] * sin[row + i];
    rotated[b] = head[b] * cos[row + i] + head[a] * sin[row + i];
  }
  return rotated;
}

export function rotaryEmbeddingReference(
  options: RotaryEmbeddingOptions,
  inputs: RotaryInputs,
): Float64Array {
  checkOptionNames("rotaryEmbeddingReference", options, ROTARY_EMBEDDING_OPTIONS);
  checkOperandNames("rotaryEmbeddingReference", inputs, {
    x: true,
    cos: true,
    sin: true,
    positionIds: options.positionIds,
  });
  const { batch, tokens, heads, headSize, layout = "BSNH", rotary, positionIds } = options;
  const ids = inputs.positionIds ?? [];
  const y = Float64Array.from(inputs.x);
  for (let row = 0; row < batch * heads * tokens; row++) {
    const token = (layout === "BSNH" ? Math.floor(row / heads) : row) % tokens;
    const index = Math.floor(row / (heads * tokens)) * tokens + token;
    const position = { "per-token": ids[index], start: ids[0] + token, none: index }[positionIds ?? "none"];
    const head = y.subarray(row * headSize, (row + 1) * headSize);
    head.set(rotateHead(head, rotary, inputs, position));
  }
  return y;
}
