// Numbers as people read them.

const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const share = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 3 });
const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];

export const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);
export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

export const formatCount = (count: number) => whole.format(count);
export const formatCompact = (count: number) => compact.format(count);
export const formatShare = (part: number, total: number) => share.format(total && part / total);
export const formatShape = (shape: readonly number[]) => shape.join(' × ') || 'scalar';
export const counted = (count: number, noun: string) =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

export function formatBytes(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const unit = clamp(Math.floor(Math.log10(rounded) / 3), 0, BYTE_UNITS.length - 1);
  return `${Number((rounded / 1000 ** unit).toPrecision(3))} ${BYTE_UNITS[unit]}`;
}

/** A value to `digits` significant digits, or to more where that would change its whole part: 50256 stays so. */
export function formatValue(value: number, digits = 5): string {
  const size = Math.abs(value);
  if (size > Number.MAX_SAFE_INTEGER || (size > 0 && size < 1e-4))
    return value.toExponential(digits - 1).replace(/\.?0*e/, 'e');
  return `${size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits))}`;
}

/** The digits, from `fewest` up, with which each of `values` is shown to within a twentieth of `step`. */
export function digitsFor(values: readonly number[], step: number, fewest = 3): number {
  const blurs = (digits: number) =>
    values.some((value) => Math.abs(Number(value.toPrecision(digits)) - value) > step / 20);
  let digits = fewest;
  while (digits < 17 && blurs(digits)) digits++;
  return digits;
}

/** The shortest decimal that reads back as the same number: at 32 bits where it fits them, unless it is `wide`. */
export function formatExact(value: number | bigint, wide = false): string {
  if (Object.is(value, -0)) return '-0';
  if (wide || typeof value === 'bigint' || Number.isSafeInteger(value)) return `${value}`;
  for (let digits = 1; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return `${short}`;
  }
  return `${value}`;
}

/** Short facts in a line that breaks only between them. */
export function joined(parts: readonly (string | false)[]): string {
  return parts.flatMap((part) => (part ? part.replaceAll(' ', '\u00a0') : [])).join(' · ');
}
