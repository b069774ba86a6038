import type { ModelTensor } from '../location.js';
import type { Progress } from '../options.js';
import { escapeControls, formatBytes, shorten } from './text.js';

const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

export const storedBytes = (tensors: readonly ModelTensor[]) =>
  tensors.reduce((sum, { size = 0 }) => sum + size, 0);

/** A line of progress on standard error, if that is a terminal. */
export class Meter {
  #total = 0;
  #started = 0;
  #drawn: number | undefined;

  /** Sets the bytes that the whole command reads. */
  expect(bytes: number): void {
    this.#total = bytes;
  }

  /** The progress callback of the next step, which reads `bytes` of them. */
  step(bytes: number): (progress: Progress) => void {
    const before = this.#started;
    this.#started += bytes;
    return ({ loadedBytes, totalBytes, tensor }) =>
      this.#draw(before + bytes * (loadedBytes / totalBytes || 0), tensor);
  }

  clear(): void {
    if (this.#drawn !== undefined) process.stderr.write(CLEAR_LINE);
    this.#drawn = undefined;
  }

  #draw(done: number, tensor: string): void {
    const now = performance.now();
    if (!process.stderr.isTTY || now - (this.#drawn ?? -Infinity) < REDRAW_MS) return;
    this.#drawn = now;
    const percent = Math.min(Math.floor((100 * done) / this.#total) || 0, 100);
    const line = `${percent}% of ${formatBytes(Math.round(this.#total))}  ${escapeControls(tensor)}`;
    process.stderr.write(CLEAR_LINE + shorten(line, (process.stderr.columns || 80) - 1));
  }
}
