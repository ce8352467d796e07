import type { Shape } from "./graph/value.js";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

/** Such as `512 B` or `1.5 GiB`. */
export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${BYTE_UNITS[power]}`;
}

/** Such as `[batch, ?, 64]`. */
export function formatShape(shape: Shape): string {
  return `[${shape.map((dim) => dim ?? "?").join(", ")}]`;
}

/** Such as `float32[batch, 64]`. */
export function formatType({ dtype, shape }: { dtype?: string; shape?: Shape }): string {
  return `${dtype ?? "?"}${shape ? formatShape(shape) : ""}`;
}
