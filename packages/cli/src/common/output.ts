import { Option } from "commander";

export interface JsonFlag {
  json?: boolean;
}

export function createJsonOption(): Option {
  return new Option("--json", "print the result as one JSON value");
}

/** Writes to standard output. On a terminal, text from a model or a file cannot act as an escape sequence. */
export function writeOutput(text: string): void {
  process.stdout.write(process.stdout.isTTY ? stripControlCharacters(text) : text);
}

/** Writes a line of diagnostics to standard error. */
export function log(line: string): void {
  process.stderr.write(`${stripControlCharacters(line)}\n`);
}

export function printJson(value: unknown): void {
  writeOutput(`${JSON.stringify(value)}\n`);
}

/** Prints `result` as JSON with `--json`, and otherwise as formatted lines. */
export function printResult<T>(
  flags: JsonFlag,
  result: T,
  formatLines: (result: T) => readonly string[],
): void {
  if (flags.json) printJson(result);
  else writeOutput(`${formatLines(result).join("\n")}\n`);
}

/** Lines with aligned columns. */
export function formatTable(rows: readonly (readonly (string | number)[])[], indent = ""): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries())
      widths[column] = Math.max(widths[column] ?? 0, `${cell}`.length);
  }
  const pad = (cell: string | number, column: number): string => `${cell}`.padEnd(widths[column]);
  return rows.map((row) => indent + row.map(pad).join("  ").trimEnd());
}

/** Drops control characters other than tab and newline. */
export function stripControlCharacters(text: string): string {
  return text.replace(/[^\P{Cc}\t\n]/gu, "");
}
