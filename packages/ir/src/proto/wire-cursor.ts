import { ModelError } from "../errors.js";
import type { ByteSource } from "../tensor/byte-source.js";
import { WIRE } from "./wire.js";

const WINDOW_BYTES = 2 ** 16;
/** A tag and a length or value. */
const HEADER_BYTES = 20;

/** Reads protobuf's field headers through a window, so that the fields themselves can be skipped. */
export class WireCursor {
  position = 0;
  #window: Uint8Array;
  #windowStart = 0;

  constructor(readonly source: ByteSource) {
    this.#window = source.bytes ?? new Uint8Array();
  }

  /** Whether `load` must come before the next header. */
  get needsLoad(): boolean {
    return Math.min(this.position + HEADER_BYTES, this.source.size) > this.#windowStart + this.#window.length;
  }

  async load(): Promise<void> {
    this.#window = await this.source.read(
      this.position,
      Math.min(WINDOW_BYTES, this.source.size - this.position),
    );
    this.#windowStart = this.position;
  }

  /** Exact up to 2⁵³. */
  readVarint(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      if (this.position >= this.source.size) throw this.createTruncatedError(this.position + 1);
      const byte = this.#window[this.position++ - this.#windowStart];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw this.createMalformedError();
  }

  /** Reads the rest of a field's header, after its tag, and gives the number of bytes that follow. */
  readPayloadLength(wireType: number): number {
    if (wireType === WIRE.delimited) return this.readVarint();
    if (wireType === WIRE.bits32) return 4;
    if (wireType === WIRE.bits64) return 8;
    if (wireType !== WIRE.varint) throw this.createMalformedError();
    this.readVarint();
    return 0;
  }

  createTruncatedError(endOffset: number): ModelError {
    return new ModelError("truncated-file", {
      problem: `The file ends after ${this.source.size} bytes, in a field that runs to byte ${endOffset}.`,
      hint: "It is truncated, or is not an ONNX file: download or copy it again.",
    });
  }

  createMalformedError(): ModelError {
    return new ModelError("invalid-model", {
      problem: `This is not an ONNX file, or it is corrupt near byte ${this.position}.`,
    });
  }
}
