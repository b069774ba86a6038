// Saves a table as a CSV file (RFC 4180).
import { el } from '../ui/dom.js';

export type Cell = string | number | undefined;

/**
 * A spreadsheet runs a cell such as `=cmd|…` as a formula, and makes a number or a date of `1.10`, quoted or not.
 * An apostrophe before any text that does not start with a letter keeps it text.
 */
function field(cell: Cell): string {
  if (typeof cell !== 'string') return `${cell ?? ''}`;
  const text = /^[^\p{L}_[]/u.test(cell) ? `'${cell}` : cell;
  return `"${text.replaceAll('"', '""')}"`;
}

export function saveCSV(fileName: string, lines: readonly (readonly Cell[])[]): void {
  // Without the byte order mark, Excel does not read the file as UTF-8.
  const parts = ['\ufeff', ...lines.map((cells) => `${cells.map(field).join()}\r\n`)];
  const href = URL.createObjectURL(new Blob(parts, { type: 'text/csv' }));
  el('a', { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}
