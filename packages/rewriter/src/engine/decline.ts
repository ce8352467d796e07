/** Why a rule does not apply where its pattern matched. */
export class Decline {
  constructor(readonly reason: string) {}
}

/** A tag for reasons: ``decline`${x} is not constant` ``. Arrays are shown in brackets. */
export function decline(strings: TemplateStringsArray, ...values: unknown[]): Decline {
  return new Decline(String.raw({ raw: strings }, ...values.map(formatValue)));
}

function formatValue(value: unknown): string {
  return Array.isArray(value)
    ? `[${value.map((item) => item ?? "?").join(", ")}]`
    : String(value ?? "unknown");
}
