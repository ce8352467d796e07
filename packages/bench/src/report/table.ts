/** Three significant digits, and integers in full. */
export function formatNumber(value: number | undefined): string {
  if (value === undefined || Number.isNaN(value)) return "";
  return Math.abs(value) >= 100 || Number.isInteger(value) ? value.toFixed(0) : value.toPrecision(3);
}

/** A Markdown table, padded to read well in a terminal. Empty columns are left out; numbers go to the right. */
export function formatMarkdownTable(
  headings: readonly string[],
  rows: readonly (readonly string[])[],
): string {
  const columns = headings
    .map((heading, index) => ({ heading, cells: rows.map((row) => escapeMarkdown(row[index])) }))
    .filter(({ cells }) => cells.some(Boolean))
    .map(({ heading, cells }) => {
      const width = Math.max(3, heading.length, ...cells.map((cell) => cell.length));
      const isNumeric = cells.every((cell) => /^[-\d.e]*[×%]?$/.test(cell));
      const pad = (cell: string): string => (isNumeric ? cell.padStart(width) : cell.padEnd(width));
      return [pad(heading), "-".repeat(width - 1) + (isNumeric ? ":" : "-"), ...cells.map(pad)];
    });
  return (columns[0] ?? [])
    .map((_, line) => `| ${columns.map((column) => column[line]).join(" | ")} |`)
    .join("\n");
}

/** Error messages and model names stay text. */
function escapeMarkdown(cell: string): string {
  return cell.replace(/\s+/g, " ").replace(/[\\|<[`*]/g, "\\$&");
}
