export function ceilDiv(value: number, divisor: number): number {
  return Math.ceil(value / divisor);
}

export function roundUp(value: number, multiple: number): number {
  return ceilDiv(value, multiple) * multiple;
}
