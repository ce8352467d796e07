import type { Value } from "@longspan/ir";

export function isLastAxis(axis: number, { shape }: Value): boolean {
  return axis === -1 || (shape !== undefined && axis === shape.length - 1);
}
