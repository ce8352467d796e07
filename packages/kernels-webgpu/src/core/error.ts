/** Why a kernel rejected its arguments. The codes are stable. */
export type KernelErrorCode = "invalid-argument" | "unsupported-option" | "limit-exceeded";

/** Thrown while a program is planned or bound, never while it is recorded. */
export class KernelError extends Error {
  override readonly name = "KernelError";

  constructor(
    readonly code: KernelErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** Throws unless every value is an integer in [1, 2³¹). */
export function requireCounts(operator: string, counts: Record<string, number>): void {
  for (const [name, value] of Object.entries(counts)) {
    if (!Number.isInteger(value) || value < 1 || value >= 2 ** 31) {
      throw new KernelError(
        "invalid-argument",
        `${operator}: ${name} must be a positive 32-bit integer, got ${value}.`,
      );
    }
  }
}
