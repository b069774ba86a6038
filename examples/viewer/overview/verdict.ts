// A scan in a sentence or two.
import { el } from '../ui/dom.js';
import { counted, formatCount, formatValue } from '../ui/numbers.js';
import { isAllZeros, notFiniteCount, type Row } from './columns.js';
import type { Scan } from './scan.js';

function health(rows: readonly Row[]): string[] {
  const damaged = rows.filter(notFiniteCount).length;
  const empty = rows.filter(isAllZeros).length;
  return [
    damaged ? `NaNs or infinities in ${counted(damaged, 'tensor')}.` : 'No NaN or infinity.',
    empty ? `Only zeros in ${counted(empty, 'tensor')}.` : '',
  ];
}

function change(rows: readonly Row[]): string[] {
  const changed = rows.filter((row) => row.maxError || row.nonFiniteChanges);
  if (!changed.length) return ['None of those differs.'];
  const worst = changed.reduce((most, { relativeError }) => Math.max(most, relativeError || 0), 0);
  const broken = rows.filter((row) => row.nonFiniteChanges).length;
  return [
    `${formatCount(changed.length)} changed, by a relative error of up to ${formatValue(worst, 4)}.`,
    broken ? `NaNs or infinities differ in ${counted(broken, 'tensor')}.` : '',
  ];
}

export function verdict({ rows, plan, other, leftOut }: Scan): HTMLElement {
  const total = plan.tensorCount;
  const compared = !!other;
  const extent = rows.length < total ? `${formatCount(rows.length)} of ` : '';
  const sentences = [
    `${compared ? 'Compared' : 'Scanned'} ${extent}${counted(total, 'tensor')}.`,
    ...(compared ? change(rows) : []),
    ...(compared && !rows.some(notFiniteCount) ? [] : health(rows)),
    leftOut ? `Left out: ${counted(leftOut, 'tensor')}, listed below.` : '',
  ];
  const damaged = rows.some((row) => notFiniteCount(row) || row.nonFiniteChanges);
  return el('p', damaged ? 'verdict alarm' : 'verdict', sentences.filter(Boolean).join(' '));
}
