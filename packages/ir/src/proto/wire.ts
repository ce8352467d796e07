import { concatBytes } from "../tensor/byte-source.js";

/** How protobuf frames a field: the low three bits of its tag. */
export const WIRE = { varint: 0, bits64: 1, delimited: 2, bits32: 5 } as const;

export function encodeVarint(value: number): Uint8Array {
  const bytes: number[] = [];
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push(128 + (rest % 128));
  return Uint8Array.of(...bytes, rest);
}

/** A field that holds a non-negative integer, or bytes. */
export function encodeField(number: number, value: number | Uint8Array): Uint8Array {
  if (typeof value === "number") return concatBytes([8 * number + WIRE.varint, value].map(encodeVarint));
  return concatBytes([...[8 * number + WIRE.delimited, value.length].map(encodeVarint), value]);
}
