import type { Progress } from '../options.js';
import { escapeControls, formatBytes, shorten } from './text.js';

const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

/** A line of progress on standard error, if that is a terminal. */
export class Meter {
  #drawn: number | undefined;

  readonly onProgress = ({ loadedBytes, totalBytes, tensor }: Progress): void => {
    const now = performance.now();
    if (!process.stderr.isTTY || now - (this.#drawn ?? -Infinity) < REDRAW_MS) return;
    this.#drawn = now;
    const percent = Math.floor((100 * loadedBytes) / totalBytes) || 0;
    const line = `${percent}% of ${formatBytes(totalBytes)}  ${escapeControls(tensor)}`;
    process.stderr.write(CLEAR_LINE + shorten(line, (process.stderr.columns || 80) - 1));
  };

  clear(): void {
    if (this.#drawn !== undefined) process.stderr.write(CLEAR_LINE);
    this.#drawn = undefined;
  }
}
