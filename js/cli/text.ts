// Turns results into text that is safe for a terminal.

/** Characters that move the cursor, start an escape sequence or reorder the text around them. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Spells unsafe characters as JSON does, so that a line of JSON stays JSON. */
export function escapeControls(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function plainValue(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`;
  if (value instanceof Map) return Object.fromEntries(value);
  return ArrayBuffer.isView(value) ? Array.from(value as Uint8Array) : value;
}

/** One line. An integer beyond 2^53 becomes a string; NaN and the infinities become null. */
export const toJson = (value: unknown) => JSON.stringify(value, plainValue);

export const shorten = (text: string, length: number) =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

export const formatCount = (count: number) => count.toLocaleString('en-US');

/** To a few digits. A whole part is never rounded while a double can hold it, and above that has an exponent. */
export function formatMeasure(value: number, digits = 5): string {
  if (!Number.isFinite(value)) return `${value}`;
  const rounded = Number(value.toPrecision(digits));
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return rounded.toExponential();
  return `${Math.abs(value) >= 10 ** digits ? Math.round(value) : rounded}`;
}

/** The same in a table, where a measure that has no value is a dash. */
export const measureCell = (value: number, digits?: number) =>
  Number.isNaN(value) ? '-' : formatMeasure(value, digits);

export const plural = (count: number, noun: string) =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

export const formatShape = (shape: readonly number[]) => `[${shape.join(', ')}]`;

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 4);
  return power > 0 ? `${(bytes / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}iB` : `${bytes} B`;
}

/** A longer cell overflows its column instead of widening every row. */
const WIDEST_COLUMN = 80;

/** Lines up rows in columns. `alignment` has an `l` or an `r` for each. */
export function table(alignment: string, rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(escapeControls));
  const widths = [...alignment].map((_, column) =>
    cells.reduce((width, row) => Math.min(Math.max(width, row[column]?.length ?? 0), WIDEST_COLUMN), 0),
  );
  const pad = (cell: string, column: number) =>
    cell[alignment[column] === 'r' ? 'padStart' : 'padEnd'](widths[column] ?? 0);
  return cells.map((row) => row.map(pad).join('  ').trimEnd());
}

/** A table under a blank line, or nothing if it has no rows. */
export const section = (alignment: string, headings: string[], rows: string[][]) =>
  rows.length ? ['', ...table(alignment, [headings, ...rows])] : [];

const SHOWN_ITEMS = 6;
const SHOWN_CHARACTERS = 100;

/** The start of a metadata value. */
export function preview(value: unknown): string {
  if (Array.isArray(value) || ArrayBuffer.isView(value)) {
    const items = value as unknown[];
    const shown = shorten(Array.from(items.slice(0, SHOWN_ITEMS), preview).join(', '), SHOWN_CHARACTERS);
    return items.length > SHOWN_ITEMS ? `[${shown}, …] (${plural(items.length, 'item')})` : `[${shown}]`;
  }
  // The shortest decimal of a float32 would otherwise be buried in the digits of its double.
  if (typeof value === 'number' && Math.fround(value) === value) return formatMeasure(value, 7);
  const isNumber = typeof value === 'number' || typeof value === 'bigint';
  return isNumber ? `${value}` : shorten(toJson(value), SHOWN_CHARACTERS);
}

export const skippedLine = ({ name, message }: { name: string; message: string }) =>
  `Skipped ${name}: ${message}`;
