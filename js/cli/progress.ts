import type { Progress } from '../options.js';
import type { RetryNotice } from '../source/options.js';
import { escapeControls, formatBytes, shorten } from './text.js';

const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

/** A line on standard error that says how a command is getting on. It is for a terminal only. */
export class Meter {
  #drawn: number | undefined;

  readonly onProgress = ({ loadedBytes, totalBytes, tensor }: Progress): void => {
    if (performance.now() - (this.#drawn ?? -Infinity) < REDRAW_MS) return;
    this.#draw(
      `${Math.floor((100 * loadedBytes) / totalBytes) || 0}% of ${formatBytes(totalBytes)}  ${tensor}`,
    );
  };

  readonly onRetry = ({ file, status, delay }: RetryNotice): void => {
    const cause = status ? `HTTP ${status}` : 'no answer';
    this.#draw(`Waiting for the server (${cause}); trying again in ${Math.ceil(delay / 1000)} s: ${file}`);
  };

  clear(): void {
    if (this.#drawn !== undefined) process.stderr.write(CLEAR_LINE);
    this.#drawn = undefined;
  }

  #draw(line: string): void {
    this.#drawn = performance.now();
    process.stderr.write(CLEAR_LINE + shorten(escapeControls(line), (process.stderr.columns || 80) - 1));
  }
}
