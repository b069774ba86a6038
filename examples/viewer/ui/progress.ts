// The progress of a long read: a bar, its speed, and the tensor that it has reached.
import type { Progress } from 'tensorferry';
import { el, fill, nameLabel } from './dom.js';
import { formatBytes } from './numbers.js';

const REDRAW_MILLISECONDS = 100;

export const throughput = (bytes: number, seconds: number) =>
  `${formatBytes(bytes / Math.max(seconds, 1e-4))}/s`;

export function progressMeter(label: string) {
  const bar = el('progress', { 'aria-label': label, value: 0 });
  const figures = el('p', {}, 'Starting…');
  const current = el('p', 'note row', '\u00a0');
  const start = performance.now();
  let drawn = Number.NEGATIVE_INFINITY;
  function onProgress({ loadedBytes, totalBytes, tensor }: Progress) {
    const now = performance.now();
    if (now - drawn < REDRAW_MILLISECONDS) return;
    drawn = now;
    bar.value = totalBytes && loadedBytes / totalBytes;
    fill(
      figures,
      `${formatBytes(loadedBytes)} of ${formatBytes(totalBytes)} · ${throughput(loadedBytes, (now - start) / 1000)}`,
    );
    fill(current, nameLabel(tensor ?? ''));
  }
  // A screen reader hears the result, not every step.
  return { element: el('div', { class: 'grows', 'aria-live': 'off' }, bar, figures, current), onProgress };
}
